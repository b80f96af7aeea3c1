-- case: a filter on the right side
-- fires: push_down_join_filters
SELECT p.id, t.id FROM person p LEFT JOIN team t ON t.id = p.team_id AND t.budget > 10;
-- gives
SELECT p.id, t.id
FROM person AS p
LEFT JOIN team AS t ON t.id = p.team_id AND t.budget > 10;

-- case: a condition on the left side
-- does not fire: push_down_join_filters
SELECT p.id, t.id FROM person p LEFT JOIN team t ON t.id = p.team_id AND p.score > 10;
