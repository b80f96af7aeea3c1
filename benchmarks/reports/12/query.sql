-- Each band with its latest gigs, through a link table that has no index on either foreign key.
SELECT coalesce(json_agg("root" ORDER BY "root.pg.id" ASC NULLS LAST), '[]') AS "root" FROM (
  SELECT json_build_object('name', "_root.base"."name", 'billings', "_root.ar.billings"."billings") AS "root", "_root.base"."id" AS "root.pg.id"
  FROM (SELECT * FROM "public"."band" WHERE ('true')) AS "_root.base"
  LEFT OUTER JOIN LATERAL (SELECT coalesce(json_agg("billings" ORDER BY "billings.pg.id" ASC NULLS LAST), '[]') AS "billings" FROM (
    SELECT json_build_object('gig', "_billings.or.gig"."gig") AS "billings", "_billings.base"."id" AS "billings.pg.id"
    FROM (SELECT * FROM "public"."billing" WHERE ((("_root.base"."id") = ("band_id")) AND (("public"."billing"."gig_id") > (('19700')::integer)))) AS "_billings.base"
    LEFT OUTER JOIN LATERAL (SELECT json_build_object('town', "_gig.base"."town") AS "gig"
      FROM (SELECT * FROM "public"."gig" WHERE (("_billings.base"."gig_id") = ("id"))) AS "_gig.base") AS "_billings.or.gig" ON ('true')) AS "_billings") AS "_root.ar.billings" ON ('true')) AS "_root";
