-- The limit applies to the parents alone.
SELECT coalesce(json_agg("root" ORDER BY "root.pg.name" ASC NULLS LAST, "root.pg.id" ASC NULLS LAST), '[]') AS "root" FROM (
  SELECT row_to_json((SELECT "_e" FROM (SELECT "_root.base"."name" AS "name", "_root.ar.hives"."hives" AS "hives") AS "_e")) AS "root", "_root.base"."name" AS "root.pg.name", "_root.base"."id" AS "root.pg.id"
  FROM (SELECT * FROM "public"."apiary" WHERE ('true') ORDER BY "name", "id" LIMIT 10) AS "_root.base"
  LEFT OUTER JOIN LATERAL (SELECT coalesce(json_agg("hives" ORDER BY "hives.pg.id" ASC NULLS LAST), '[]') AS "hives" FROM (
    SELECT row_to_json((SELECT "_h" FROM (SELECT "_hives.base"."id" AS "id", "_hives.base"."frames" AS "frames") AS "_h")) AS "hives", "_hives.base"."id" AS "hives.pg.id"
    FROM (SELECT * FROM "public"."hive" WHERE (("_root.base"."id") = ("apiary_id"))) AS "_hives.base") AS "_hives") AS "_root.ar.hives" ON ('true')) AS "_root";
