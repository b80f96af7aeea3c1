-- Each path gives its keys apart.
SELECT id, name FROM staff_skill
WHERE id IN (SELECT skill_id FROM staff_worker_other_skills WHERE worker_id = 4321 UNION SELECT main_skill_id FROM staff_worker WHERE id = 4321) ORDER BY name;
