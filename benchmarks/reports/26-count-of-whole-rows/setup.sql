CREATE TABLE webhooks AS SELECT g AS id, timestamp '2024-01-01' + g * interval '1 second' AS received_at, 'source-' || g % 30 AS source, 200 + g % 4 AS status, md5(g::text) AS signature, repeat('field ', 80) AS payload FROM generate_series(1, 350000) g;
ALTER TABLE webhooks ADD PRIMARY KEY (id), ALTER received_at SET NOT NULL, ALTER source SET NOT NULL, ALTER status SET NOT NULL, ALTER signature SET NOT NULL, ALTER payload SET NOT NULL;
CREATE INDEX ON webhooks (received_at);
VACUUM ANALYZE;
