CREATE TABLE depots AS SELECT g AS id, jsonb_build_object('city', 'city-' || g % 40, 'region', 'region-' || g % 8, 'country', 'country-' || g % 4, 'lat', 40 + g % 9, 'lon', g % 17) AS place FROM generate_series(1, 120) g;
ALTER TABLE depots ADD PRIMARY KEY (id), ALTER place SET NOT NULL;
CREATE TABLE orders AS SELECT g AS id, 1 + g % 120 AS depot_id, g / 7 % 12 AS zone, 1 + g % 9 AS items, timestamp '2024-01-01' + g * interval '1 second' AS placed_at FROM generate_series(1, 300000) g;
ALTER TABLE orders ADD PRIMARY KEY (id), ALTER depot_id SET NOT NULL, ALTER zone SET NOT NULL, ALTER items SET NOT NULL, ALTER placed_at SET NOT NULL;
CREATE INDEX ON orders (placed_at);
CREATE INDEX ON orders (depot_id);
ALTER TABLE orders ADD FOREIGN KEY (depot_id) REFERENCES depots;
VACUUM ANALYZE;
