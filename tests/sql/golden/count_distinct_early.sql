-- case: the last join reads only grouping columns
-- fires: count_distinct_early
SELECT t.id, t.name, count(DISTINCT k.hours) FROM task k JOIN person p ON p.id = k.person_id JOIN team t ON t.id = p.team_id GROUP BY t.id, t.name;
-- gives
WITH k_p AS (
  SELECT p.team_id, count(DISTINCT k.hours) AS distinct_hours
  FROM task AS k
  JOIN person AS p ON p.id = k.person_id
  GROUP BY p.team_id
)
SELECT t.id, t.name, CAST(COALESCE(max(k_p.distinct_hours), 0) AS bigint) AS count
FROM k_p
JOIN team AS t ON t.id = k_p.team_id
GROUP BY t.id, t.name;

-- case: beside other aggregates
-- dialect: duckdb
-- fires: count_distinct_early
SELECT t.id, count(DISTINCT k.hours), count(DISTINCT k.id), sum(p.score) FROM task k JOIN person p ON p.id = k.person_id JOIN team t ON t.id = p.team_id GROUP BY t.id;
-- gives
WITH k_p AS (
  SELECT p.team_id,
    count(*) AS n,
    sum(p.score) AS sum_score,
    count(DISTINCT k.hours) AS distinct_hours,
    count(DISTINCT k.id) AS distinct_id
  FROM task AS k
  JOIN person AS p ON p.id = k.person_id
  GROUP BY p.team_id
)
SELECT t.id,
  CAST(COALESCE(max(k_p.distinct_hours), 0) AS bigint) AS "count(DISTINCT k.""hours"")",
  CAST(COALESCE(max(k_p.distinct_id), 0) AS bigint) AS "count(DISTINCT k.id)",
  CAST(sum(k_p.sum_score) AS HUGEINT) AS "sum(p.score)"
FROM k_p
JOIN team AS t ON t.id = k_p.team_id
GROUP BY t.id;

-- case: below a FULL join, by its own side's key
-- fires: count_distinct_early
SELECT p.team_id, count(DISTINCT k.id) FROM task k JOIN person p ON p.id = k.person_id FULL JOIN team t ON t.id = p.team_id GROUP BY 1;
-- gives
WITH k_p AS (
  SELECT p.team_id, count(DISTINCT k.id) AS distinct_id
  FROM task AS k
  JOIN person AS p ON p.id = k.person_id
  GROUP BY p.team_id
)
SELECT k_p.team_id, CAST(COALESCE(max(k_p.distinct_id), 0) AS bigint) AS count
FROM k_p
FULL JOIN team AS t ON t.id = k_p.team_id
GROUP BY k_p.team_id;

-- case: below a FULL join, by the other side's key
-- does not fire: count_distinct_early
SELECT t.id, count(DISTINCT k.id) FROM task k JOIN person p ON p.id = k.person_id FULL JOIN team t ON t.id = p.team_id GROUP BY 1;

-- case: a group has several keys
-- does not fire: count_distinct_early
SELECT t.city_id, count(DISTINCT k.state) FROM task k JOIN person p ON p.id = k.person_id JOIN team t ON t.id = p.team_id GROUP BY t.city_id;

-- case: a later join reads the column
-- does not fire: count_distinct_early
SELECT t.id, count(DISTINCT k.hours) FROM task k JOIN person p ON p.id = k.person_id JOIN team t ON t.id = p.team_id AND k.hours > t.city_id GROUP BY t.id;

-- case: another aggregate reads the column
-- does not fire: count_distinct_early
SELECT t.id, count(DISTINCT k.hours), sum(k.hours * t.city_id) FROM task k JOIN person p ON p.id = k.person_id JOIN team t ON t.id = p.team_id GROUP BY t.id;

-- case: the column is the key
-- does not fire: count_distinct_early
SELECT t.id, count(DISTINCT t.id) FROM task k JOIN person p ON p.id = k.person_id JOIN team t ON t.id = p.team_id GROUP BY t.id;

-- case: ROLLUP
-- does not fire: count_distinct_early
SELECT t.id, count(DISTINCT k.state) FROM task k JOIN person p ON p.id = k.person_id JOIN team t ON t.id = p.team_id GROUP BY ROLLUP (t.id);
