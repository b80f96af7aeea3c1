-- A page after a cursor, where each condition on a parent is a subquery over the table itself.
SELECT "public"."Berth"."id" FROM "public"."Berth"
WHERE (("public"."Berth"."id") IN (SELECT "t0"."id" FROM "public"."Berth" AS "t0" INNER JOIN "public"."Marina" AS "j0" ON ("j0"."id") = ("t0"."marinaId") WHERE ("j0"."licence" BETWEEN 3100 AND 3104 AND "t0"."id" IS NOT NULL))
  AND ((("public"."Berth"."id") IN (SELECT "t0"."id" FROM "public"."Berth" AS "t0" INNER JOIN "public"."Boat" AS "j0" ON ("j0"."id") = ("t0"."boatId") WHERE ("j0"."name" > 'boat-10000' AND "t0"."id" IS NOT NULL))
    AND ("public"."Berth"."id") IN (SELECT "t0"."id" FROM "public"."Berth" AS "t0" INNER JOIN "public"."Marina" AS "j0" ON ("j0"."id") = ("t0"."marinaId") WHERE ("j0"."licence" = 3102 AND "t0"."id" IS NOT NULL)))
    OR ("public"."Berth"."id") IN (SELECT "t0"."id" FROM "public"."Berth" AS "t0" INNER JOIN "public"."Marina" AS "j0" ON ("j0"."id") = ("t0"."marinaId") WHERE ("j0"."licence" < 3102 AND "t0"."id" IS NOT NULL))))
ORDER BY "public"."Berth"."id" ASC LIMIT 25 OFFSET 0;
