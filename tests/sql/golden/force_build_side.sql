-- case: a hash join
-- method: hash
-- fires: force_build_side
SELECT p.id FROM person p JOIN task k ON k.person_id = p.id;
-- gives
SELECT p.id
FROM person AS p
JOIN task AS k ON k.person_id = p.id
WHERE num_nulls(k.person_id) = 0;

-- case: an outer join
-- method: hash
-- does not fire: force_build_side
SELECT p.id FROM person p LEFT JOIN team t ON t.id = p.team_id;
