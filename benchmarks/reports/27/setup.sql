CREATE TABLE taps AS SELECT 'gate-' || g % 90 AS gate, (g % 400 / 100.0)::numeric(5, 2) AS fare, repeat('line ', 130) AS receipt, 'card-' || g % 50000 AS card, decode(md5(g::text), 'hex') AS token, timestamp '2024-01-01' + (g::bigint * 7919 % 400009)::int * interval '1 second' AS tapped_at FROM generate_series(1, 400000) g;
ALTER TABLE taps ADD PRIMARY KEY (token), ALTER gate SET NOT NULL, ALTER fare SET NOT NULL, ALTER receipt SET NOT NULL, ALTER card SET NOT NULL, ALTER tapped_at SET NOT NULL;
CREATE INDEX ON taps (tapped_at);
VACUUM ANALYZE;
