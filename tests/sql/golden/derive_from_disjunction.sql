-- case: a common key, and a filter for each table
-- fires: derive_from_disjunction
SELECT p.id FROM person p, task k WHERE (k.person_id = p.id AND p.score = 10 AND k.hours = 5) OR (p.id = k.person_id AND p.score = 30 AND k.hours = 2);
-- gives
SELECT p.id
FROM person AS p
JOIN task AS k ON k.person_id = p.id AND ((k.person_id = p.id AND p.score = 10 AND k.hours = 5) OR (p.id = k.person_id AND p.score = 30 AND k.hours = 2))
WHERE (p.score = 10 OR p.score = 30)
  AND (k.hours = 5 OR k.hours = 2);

-- case: an arm that says nothing of a table
-- does not fire: derive_from_disjunction
SELECT p.id FROM person p JOIN task k ON k.person_id = p.id WHERE p.score = 10 OR k.hours = 2;
