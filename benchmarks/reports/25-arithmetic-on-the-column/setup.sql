CREATE TABLE meters AS SELECT g AS id, g % 6 AS building_id FROM generate_series(1, 40) g;
ALTER TABLE meters ADD PRIMARY KEY (id), ALTER building_id SET NOT NULL;
CREATE TABLE meter_slots AS SELECT timestamptz '2024-01-01 00:00+00' + g / 40 * 15 * interval '1 minute' AS starts_at, 1 + g % 40 AS meter_id, g % 800 AS watt_hours, repeat('230.1 ', 150) AS samples FROM generate_series(1, 400000) g;
ALTER TABLE meter_slots ADD PRIMARY KEY (starts_at, meter_id), ALTER watt_hours SET NOT NULL, ALTER samples SET NOT NULL;
ALTER TABLE meter_slots ADD FOREIGN KEY (meter_id) REFERENCES meters;
VACUUM ANALYZE;
