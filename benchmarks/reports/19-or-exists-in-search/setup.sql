CREATE TABLE birder AS SELECT g AS id, 'name-' || g AS nickname FROM generate_series(1, 5000) g;
ALTER TABLE birder ADD PRIMARY KEY (id), ALTER nickname SET NOT NULL, ADD UNIQUE (nickname);
CREATE TABLE record AS SELECT g AS id, 1 + g % 5000 AS birder_id, 'name-' || (g::bigint * 7919 % 9001)::int AS species, 'site-' || g % 7000 AS site, timestamp '2024-01-01' + g * interval '1 minute' AS seen_at FROM generate_series(1, 400000) g;
ALTER TABLE record ADD PRIMARY KEY (id), ALTER birder_id SET NOT NULL, ALTER species SET NOT NULL, ALTER site SET NOT NULL, ALTER seen_at SET NOT NULL;
CREATE INDEX ON record (birder_id);
CREATE INDEX ON record (lower(species));
CREATE INDEX ON record (lower(site));
ALTER TABLE record ADD FOREIGN KEY (birder_id) REFERENCES birder;
VACUUM ANALYZE;
