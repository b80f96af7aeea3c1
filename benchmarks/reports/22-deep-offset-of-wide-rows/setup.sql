CREATE TABLE permits AS SELECT 1 + (g::bigint * 7919 % 350000)::int AS id, md5(g::text) AS guid, 'holder-' || g % 9000 AS holder, repeat('term ', 40) AS conditions, timestamp '2024-01-01' + g * interval '1 minute' AS issued_at FROM generate_series(1, 350000) g;
ALTER TABLE permits ADD PRIMARY KEY (id), ALTER guid SET NOT NULL, ALTER holder SET NOT NULL, ALTER conditions SET NOT NULL, ALTER issued_at SET NOT NULL;
VACUUM ANALYZE;
