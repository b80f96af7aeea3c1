CREATE TABLE listing AS SELECT g AS id, (g::bigint * 7919 % 40009)::int AS price, 'listing-' || g AS title FROM generate_series(1, 400000) g;
ALTER TABLE listing ADD PRIMARY KEY (id), ALTER price SET NOT NULL, ALTER title SET NOT NULL;
CREATE INDEX ON listing (price DESC, id);
VACUUM ANALYZE;
