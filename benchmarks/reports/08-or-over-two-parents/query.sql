-- The charges that belong to a clinic through either of two parents.
SELECT "charges".* FROM "charges" LEFT OUTER JOIN "visits" ON "visits"."id" = "charges"."visit_id" LEFT OUTER JOIN "care_plans" ON "care_plans"."id" = "charges"."care_plan_id"
WHERE ("visits"."clinic_id" = 42 OR "care_plans"."clinic_id" = 42) ORDER BY "charges"."cents" DESC, "charges"."id" ASC LIMIT 100;
