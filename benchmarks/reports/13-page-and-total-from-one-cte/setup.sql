CREATE TABLE plants AS SELECT g AS id, 'P' || lpad((g::bigint * 7919 % 300007)::int::text, 6, '0') AS code, 'family-' || g % 400 AS family, repeat('leaf ', 12) AS notes FROM generate_series(1, 300000) g;
ALTER TABLE plants ADD PRIMARY KEY (id), ALTER code SET NOT NULL, ALTER family SET NOT NULL, ALTER notes SET NOT NULL, ADD UNIQUE (code);
VACUUM ANALYZE;
