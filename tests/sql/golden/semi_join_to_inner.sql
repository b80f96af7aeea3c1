-- case: under an aggregate that ignores duplicates
-- fires: semi_join_to_inner
SELECT max(p.score) FROM person p WHERE p.id IN (SELECT person_id FROM task);
-- gives
SELECT max(p.score) AS max
FROM person AS p
JOIN task ON task.person_id = p.id;

-- case: under a count
-- does not fire: semi_join_to_inner
SELECT count(*) FROM person p WHERE p.id IN (SELECT person_id FROM task);
