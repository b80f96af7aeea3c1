-- A branch for each parent.
SELECT c.* FROM charges c JOIN visits v ON v.id = c.visit_id WHERE v.clinic_id = 42
UNION SELECT c.* FROM charges c JOIN care_plans p ON p.id = c.care_plan_id WHERE p.clinic_id = 42
ORDER BY cents DESC, id LIMIT 100;
