-- The skills that one worker has, as the main skill or as another.
SELECT DISTINCT "staff_skill"."id", "staff_skill"."name" FROM "staff_skill"
LEFT OUTER JOIN "staff_worker_other_skills" ON ("staff_skill"."id" = "staff_worker_other_skills"."skill_id") LEFT OUTER JOIN "staff_worker" T4 ON ("staff_skill"."id" = T4."main_skill_id")
WHERE ("staff_worker_other_skills"."worker_id" = 4321 OR T4."id" = 4321) ORDER BY "staff_skill"."name" ASC;
