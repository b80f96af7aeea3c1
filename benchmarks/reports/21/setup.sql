CREATE TABLE apiary AS SELECT g AS id, 'apiary-' || (g::bigint * 7919 % 15013)::int AS name FROM generate_series(1, 15000) g;
ALTER TABLE apiary ADD PRIMARY KEY (id), ALTER name SET NOT NULL;
CREATE TABLE hive AS SELECT g AS id, 1 + g % 15000 AS apiary_id, g % 12 AS frames FROM generate_series(1, 120000) g;
ALTER TABLE hive ADD PRIMARY KEY (id), ALTER apiary_id SET NOT NULL, ALTER frames SET NOT NULL;
CREATE INDEX ON hive (apiary_id);
ALTER TABLE hive ADD FOREIGN KEY (apiary_id) REFERENCES apiary;
VACUUM ANALYZE;
