-- case: one distinct count
-- fires: hash_distinct
SELECT p.team_id, count(DISTINCT k.hours), count(*) FROM person p JOIN task k ON k.person_id = p.id GROUP BY p.team_id;
-- gives
WITH p_k AS (
  SELECT p.team_id, k.hours, count(*) AS n
  FROM person AS p
  JOIN task AS k ON k.person_id = p.id
  GROUP BY p.team_id, k.hours
)
SELECT p_k.team_id, count(p_k.hours) AS count, CAST(COALESCE(sum(p_k.n), 0) AS bigint) AS count
FROM p_k
GROUP BY p_k.team_id;

-- case: two of them
-- does not fire: hash_distinct
SELECT p.team_id, count(DISTINCT k.hours), count(DISTINCT k.state) FROM person p JOIN task k ON k.person_id = p.id GROUP BY p.team_id;
