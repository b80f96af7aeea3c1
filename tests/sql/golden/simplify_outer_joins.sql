-- case: a filter drops the NULLs
-- fires: simplify_outer_joins
SELECT p.id FROM person p LEFT JOIN team t ON t.id = p.team_id WHERE lower(t.name) = 'red';
-- gives
SELECT p.id
FROM person AS p
JOIN team AS t ON t.id = p.team_id
WHERE lower(t.name) = 'red';

-- case: FULL becomes LEFT
-- fires: simplify_outer_joins
SELECT p.id, t.id FROM person p FULL JOIN team t ON t.id = p.team_id WHERE t.budget > 1;
-- gives
SELECT p.id, t.id
FROM team AS t
LEFT JOIN person AS p ON t.id = p.team_id
WHERE t.budget > 1;

-- case: one arm keeps the NULLs
-- does not fire: simplify_outer_joins
-- without: split_disjunction
SELECT p.id FROM person p LEFT JOIN team t ON t.id = p.team_id WHERE t.id = 1 OR p.score = 0;

-- case: = NULL means IS NULL under transform_null_equals
-- does not fire: simplify_outer_joins
SELECT p.id FROM person p LEFT JOIN team t ON t.id = p.team_id WHERE t.id = NULL;
