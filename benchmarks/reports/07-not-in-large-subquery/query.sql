-- One brand's products that have no snapshot yet.
SELECT "shop_product"."id", "shop_product"."name" FROM "shop_product"
WHERE ("shop_product"."brand_id" = 17 AND NOT (("shop_product"."id")::varchar(64) IN (SELECT U0."record_key" FROM "audit_snapshot" U0 WHERE U0."model_id" = 1)));
