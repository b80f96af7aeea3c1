-- case: COALESCE
-- fires: expand_predicates
SELECT c.id FROM cart c WHERE coalesce(c.shipped_at, c.placed_at) < '2024-02-03';
-- gives
SELECT c.id
FROM cart AS c
WHERE c.shipped_at < '2024-02-03' OR (c.shipped_at IS NULL AND COALESCE(CAST(NULL AS timestamp with time zone), c.placed_at) < '2024-02-03');

-- case: a CASE that stands for a condition
-- fires: expand_predicates
SELECT b.id FROM buyer b WHERE CASE WHEN EXISTS (SELECT 1 FROM cart c WHERE c.buyer_id = b.id) THEN 1 ELSE 0 END = 1;
-- gives
WITH c_rows AS (
  SELECT DISTINCT c.buyer_id
  FROM cart AS c
)
SELECT b.id
FROM buyer AS b
JOIN c_rows ON c_rows.buyer_id = b.id;

-- case: a null-safe equality
-- fires: expand_predicates
SELECT a.id, b.id FROM buyer a JOIN buyer b ON a.email IS NOT DISTINCT FROM b.email;
-- gives
SELECT a.id, b.id
FROM buyer AS a
JOIN buyer AS b ON a.email = b.email OR (a.email IS NULL AND b.email IS NULL);

-- case: a CASE that guards a division
-- does not fire: expand_predicates
SELECT c.id FROM cart c WHERE CASE WHEN c.total > 0 THEN 6 / c.total > 2 END;

-- case: under NOT
-- does not fire: expand_predicates
SELECT c.id FROM cart c WHERE NOT (coalesce(c.referrer_id, 0) = 1);
