-- case: a count is 0 for no rows
-- fires: decorrelate
SELECT p.id, (SELECT count(*) FROM task k WHERE k.person_id = p.id AND k.state = 'done') AS n FROM person p;
-- gives
SELECT p.id, COALESCE(totals.value1, 0) AS n
FROM person AS p
LEFT JOIN (
  SELECT k.person_id AS key1, count(*) AS value1
  FROM task AS k
  WHERE k.state = 'done'
  GROUP BY k.person_id
) AS totals ON totals.key1 = p.id;

-- case: a count that is grouped by its key is NULL for none
-- fires: decorrelate
SELECT p.id, (SELECT count(*) FROM task k WHERE k.person_id = p.id AND k.state = 'done' GROUP BY k.person_id) AS n FROM person p;
-- gives
SELECT p.id, totals.value1 AS n
FROM person AS p
LEFT JOIN (
  SELECT k.person_id AS key1, count(*) AS value1
  FROM task AS k
  WHERE k.state = 'done'
  GROUP BY k.person_id
) AS totals ON totals.key1 = p.id;

-- case: two keys
-- dialect: duckdb
-- fires: decorrelate
SELECT p.id, coalesce((SELECT sum(k.hours) FROM task k WHERE k.person_id = p.id AND k.team_id = t.id), -1) FROM person p LEFT JOIN team t ON t.id = p.team_id;
-- gives
SELECT p.id,
  COALESCE(totals.value1, -1) AS "COALESCE((SELECT sum(k.""hours"") FROM task AS k WHERE ((k.person_id = p.id) AND (k.team_id = t.id))), -1)"
FROM person AS p
LEFT JOIN team AS t ON t.id = p.team_id
LEFT JOIN (
  SELECT k.person_id AS key1, k.team_id AS key2, sum(k.hours) AS value1
  FROM task AS k
  GROUP BY k.person_id, k.team_id
) AS totals ON totals.key1 = p.id AND totals.key2 = t.id;

-- case: an expression of aggregates in a filter
-- fires: decorrelate
SELECT p.id FROM person p LEFT JOIN team t ON t.id = p.team_id WHERE p.score > (SELECT 1.5 * avg(k.hours) + count(*) FROM task k WHERE k.person_id = p.id);
-- gives
WITH p_t_totals AS (
  SELECT p.id, p.score, totals.value1, totals.value2
  FROM person AS p
  LEFT JOIN team AS t ON t.id = p.team_id
  LEFT JOIN (
    SELECT k.person_id AS key1, avg(k.hours) AS value1, count(*) AS value2
    FROM task AS k
    GROUP BY k.person_id
  ) AS totals ON totals.key1 = p.id
  OFFSET 0
)
SELECT p_t_totals.id
FROM p_t_totals
WHERE p_t_totals.score > 1.5 * p_t_totals.value1 + COALESCE(p_t_totals.value2, 0);

-- case: read above a GROUP BY
-- does not fire: decorrelate
SELECT p.id, (SELECT count(*) FROM task k WHERE k.person_id = p.id) AS n FROM person p LEFT JOIN team t ON t.id = p.team_id GROUP BY p.id;

-- case: tied by an inequality
-- does not fire: decorrelate
SELECT p.id, (SELECT count(*) FROM task k WHERE k.person_id = p.id AND k.hours < p.score) AS n FROM person p LEFT JOIN team t ON t.id = p.team_id;

-- case: HAVING
-- does not fire: decorrelate
SELECT p.id, (SELECT count(*) FROM task k WHERE k.person_id = p.id HAVING count(*) > 1) AS n FROM person p LEFT JOIN team t ON t.id = p.team_id;

-- case: an argument that could overflow for another key
-- does not fire: decorrelate
SELECT p.id, (SELECT sum(2 * k.hours) FROM task k WHERE k.person_id = p.id) AS n FROM person p LEFT JOIN team t ON t.id = p.team_id;

-- case: a filter that shields another condition
-- does not fire: decorrelate
SELECT p.id FROM person p LEFT JOIN team t ON t.id = p.team_id WHERE 60 / (p.id + t.id) > (SELECT count(*) FROM task k WHERE k.person_id = p.id) AND p.id * t.id < 9;
