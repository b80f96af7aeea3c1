-- A page and the total, both read from one ordered CTE.
WITH api_rows AS (SELECT "public"."plants".* FROM "public"."plants" ORDER BY "public"."plants"."code" ASC)
SELECT (SELECT pg_catalog.count(*) FROM api_rows) AS total, pg_catalog.count(_page) AS on_page, coalesce(json_agg(_page), '[]')::text AS body
FROM (SELECT * FROM api_rows LIMIT 10 OFFSET 0) _page;
