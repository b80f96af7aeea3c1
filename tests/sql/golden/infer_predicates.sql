-- case: a range
-- fires: infer_predicates
SELECT k.id FROM person p JOIN task k ON k.person_id = p.id WHERE p.id BETWEEN 2 AND 4;
-- gives
SELECT k.id
FROM person AS p
JOIN task AS k ON k.person_id = p.id
WHERE p.id BETWEEN 2 AND 4
  AND k.person_id BETWEEN 2 AND 4;

-- case: a filter that can raise
-- does not fire: infer_predicates
SELECT l.val FROM label l JOIN raw r ON r.val = l.val WHERE CAST(l.val AS int) > 0;

-- case: across an outer join
-- does not fire: infer_predicates
SELECT p.id FROM person p LEFT JOIN team t ON t.id = p.team_id WHERE p.team_id > 1;
