CREATE TABLE devices AS SELECT g AS id, 'model-' || g AS model FROM generate_series(1, 100) g;
ALTER TABLE devices ADD PRIMARY KEY (id), ALTER model SET NOT NULL;
CREATE TABLE firmware AS SELECT g AS id, 1 + g % 100 AS device_id, CASE WHEN g % 7 = 0 THEN 'beta' ELSE 'stable' END AS track, timestamp '2024-01-01' + g * interval '1 minute' AS built_at, g % 31 = 0 AS withdrawn FROM generate_series(1, 400000) g;
ALTER TABLE firmware ADD PRIMARY KEY (id), ALTER device_id SET NOT NULL, ALTER track SET NOT NULL, ALTER built_at SET NOT NULL, ALTER withdrawn SET NOT NULL, ADD UNIQUE (built_at, device_id);
CREATE INDEX ON firmware (device_id);
ALTER TABLE firmware ADD FOREIGN KEY (device_id) REFERENCES devices;
VACUUM ANALYZE;
