CREATE TABLE shop_product AS SELECT g AS id, g % 200 AS brand_id, 'product-' || g AS name FROM generate_series(1, 100000) g;
ALTER TABLE shop_product ADD PRIMARY KEY (id), ALTER brand_id SET NOT NULL, ALTER name SET NOT NULL;
CREATE INDEX ON shop_product (brand_id);
CREATE TABLE audit_snapshot AS SELECT g AS id, CASE WHEN g % 8 = 0 THEN 2 ELSE 1 END AS model_id, (1 + g::bigint * 7919 % 500009)::varchar(64) AS record_key FROM generate_series(1, 400000) g;
ALTER TABLE audit_snapshot ADD PRIMARY KEY (id), ALTER model_id SET NOT NULL, ALTER record_key SET NOT NULL;
CREATE INDEX ON audit_snapshot (model_id, record_key);
VACUUM ANALYZE;
