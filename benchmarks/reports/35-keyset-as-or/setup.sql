CREATE TABLE inspections AS SELECT g AS id, timestamp '2024-01-01' + (g::bigint * 7919 % 100003)::int * interval '1 minute' AS updated_at, 'result-' || g % 5 AS result FROM generate_series(1, 400000) g;
ALTER TABLE inspections ADD PRIMARY KEY (id), ALTER updated_at SET NOT NULL, ALTER result SET NOT NULL;
CREATE INDEX ON inspections (updated_at, id);
VACUUM ANALYZE;
