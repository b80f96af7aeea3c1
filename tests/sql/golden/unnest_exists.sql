-- case: EXISTS with Django's LIMIT
-- fires: unnest_exists
SELECT p.id FROM person p WHERE EXISTS (SELECT 1 FROM task k WHERE k.person_id = p.id AND k.hours > 2 LIMIT 1);
-- gives
WITH k_rows AS (
  SELECT DISTINCT k.person_id
  FROM task AS k
  WHERE k.hours > 2
)
SELECT p.id
FROM person AS p
JOIN k_rows ON k_rows.person_id = p.id;

-- case: NOT EXISTS
-- dialect: duckdb
-- fires: unnest_exists
SELECT p.id FROM person p WHERE NOT EXISTS (SELECT * FROM task k WHERE k.person_id = p.id);
-- gives
SELECT p.id
FROM person AS p
ANTI JOIN task AS k ON k.person_id = p.id;

-- case: IN
-- fires: unnest_exists
SELECT p.id FROM person p WHERE p.team_id IN (SELECT t.id FROM team t JOIN city c ON c.id = t.city_id);
-- gives
WITH t_c AS (
  SELECT DISTINCT t.id
  FROM team AS t
  JOIN city AS c ON c.id = t.city_id
)
SELECT p.id
FROM person AS p
JOIN t_c ON t_c.id = p.team_id;

-- case: NOT IN
-- does not fire: unnest_exists
SELECT p.id FROM person p WHERE p.team_id NOT IN (SELECT id FROM team);

-- case: an aggregate always has a row
-- does not fire: unnest_exists
SELECT p.id FROM person p WHERE EXISTS (SELECT count(*) FROM task k WHERE k.person_id = p.id);

-- case: LIMIT 0
-- does not fire: unnest_exists
SELECT p.id FROM person p WHERE EXISTS (SELECT 1 FROM task k WHERE k.person_id = p.id LIMIT 0);

-- case: NOT IN with no NULL on either side
-- fires: unnest_exists
SELECT b.id FROM buyer b WHERE b.id NOT IN (SELECT c.buyer_id FROM cart c);
-- gives
SELECT b.id
FROM buyer AS b
WHERE NOT EXISTS (SELECT 1 FROM cart AS c WHERE b.id = c.buyer_id);

-- case: NOT IN over a nullable column
-- does not fire: unnest_exists
SELECT b.id FROM buyer b WHERE b.id NOT IN (SELECT c.referrer_id FROM cart c);

-- case: NOT IN of a key that is cast
-- fires: unnest_exists
SELECT b.id FROM buyer b WHERE b.id::varchar(9) NOT IN (SELECT s.name FROM sticker s);
-- gives
SELECT b.id
FROM buyer AS b
WHERE NOT EXISTS (
  SELECT 1
  FROM sticker AS s
  WHERE b.id::varchar(9) = s.name
);
