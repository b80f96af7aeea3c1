-- case: each reader wants one key
-- fires: filter_shared_cte
WITH totals AS MATERIALIZED (SELECT c.buyer_id, c.status, count(*) AS n FROM cart c GROUP BY c.buyer_id, c.status) SELECT a.n, b.n FROM totals a JOIN totals b ON a.status = b.status WHERE a.buyer_id = 1 AND b.buyer_id = 2;
-- gives
WITH totals AS MATERIALIZED (
  SELECT c.buyer_id, c.status, count(*) AS n
  FROM cart AS c
  WHERE c.buyer_id = 1 OR c.buyer_id = 2
  GROUP BY c.buyer_id, c.status
)
SELECT a.n, b.n
FROM totals AS a
JOIN totals AS b ON b.status = a.status
WHERE a.buyer_id = 1
  AND b.buyer_id = 2;

-- case: one reader wants every key
-- does not fire: filter_shared_cte
WITH totals AS MATERIALIZED (SELECT c.buyer_id, c.status, count(*) AS n FROM cart c GROUP BY c.buyer_id, c.status) SELECT a.n, b.n FROM totals a JOIN totals b ON a.status = b.status WHERE a.buyer_id = 1;
