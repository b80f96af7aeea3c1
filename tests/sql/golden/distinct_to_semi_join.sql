-- case: DISTINCT over a fan-out
-- fires: distinct_to_semi_join
SELECT DISTINCT c.id, c.status FROM cart c JOIN sticker l ON l.cart_id = c.id WHERE l.name <> 'bulk';
-- gives
WITH l_rows AS (
  SELECT DISTINCT l.cart_id
  FROM sticker AS l
  WHERE l.name <> 'bulk'
)
SELECT c.id, c.status
FROM cart AS c
JOIN l_rows ON l_rows.cart_id = c.id;

-- case: a count of the parents
-- fires: distinct_to_semi_join
SELECT count(DISTINCT c.id) FROM cart c JOIN sticker l ON l.cart_id = c.id WHERE l.name <> 'bulk' AND c.total > 1;
-- gives
WITH l_rows AS (
  SELECT DISTINCT l.cart_id
  FROM sticker AS l
  WHERE l.name <> 'bulk'
)
SELECT count(*) AS count
FROM cart AS c
JOIN l_rows ON l_rows.cart_id = c.id
WHERE c.total > 1;

-- case: no key among the outputs
-- does not fire: distinct_to_semi_join
SELECT DISTINCT c.status FROM cart c JOIN sticker l ON l.cart_id = c.id;

-- case: a count of the rows
-- does not fire: distinct_to_semi_join
SELECT c.id, count(*) FROM cart c JOIN sticker l ON l.cart_id = c.id WHERE c.total > 1 GROUP BY c.id;
