-- case: two equal right sides
-- fires: share_subjoins
SELECT t.name, u.name FROM person p LEFT JOIN (task a JOIN team t ON t.id = a.team_id) ON a.person_id = p.id LEFT JOIN (task b JOIN team u ON u.id = b.team_id) ON b.person_id = p.id;
-- gives
WITH a_t AS (
  SELECT a.person_id, t.name
  FROM task AS a
  JOIN team AS t ON t.id = a.team_id
)
SELECT a_t.name, b_u.name
FROM person AS p
LEFT JOIN a_t ON a_t.person_id = p.id
LEFT JOIN a_t AS b_u ON b_u.person_id = p.id;

-- case: single tables
-- does not fire: share_subjoins
SELECT p.id FROM person p JOIN task k ON k.person_id = p.id;
