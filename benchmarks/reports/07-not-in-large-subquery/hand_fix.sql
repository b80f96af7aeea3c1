-- An anti-join, as neither side can be null.
SELECT p.id, p.name FROM shop_product p
WHERE p.brand_id = 17 AND NOT EXISTS (SELECT 1 FROM audit_snapshot s WHERE s.model_id = 1 AND s.record_key = p.id::varchar(64));
