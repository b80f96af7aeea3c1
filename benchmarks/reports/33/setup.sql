CREATE TABLE tanks AS SELECT g AS id, 'tank-' || g AS name FROM generate_series(1, 25) g;
ALTER TABLE tanks ADD PRIMARY KEY (id), ALTER name SET NOT NULL;
CREATE TABLE tank_levels AS SELECT g AS id, 1 + g % 25 AS tank_id, CASE WHEN g % 4 = 0 THEN 'spare' ELSE 'main' END AS probe, timestamp '2024-01-01' + g * interval '1 minute' AS read_at, g % 5000 AS litres FROM generate_series(1, 400000) g;
ALTER TABLE tank_levels ADD PRIMARY KEY (id), ALTER tank_id SET NOT NULL, ALTER probe SET NOT NULL, ALTER read_at SET NOT NULL, ALTER litres SET NOT NULL;
CREATE INDEX ON tank_levels (probe, tank_id, read_at DESC, id DESC);
ALTER TABLE tank_levels ADD FOREIGN KEY (tank_id) REFERENCES tanks;
VACUUM ANALYZE;
