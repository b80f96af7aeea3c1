-- case: a filter on a grouping key
-- fires: push_down_filters
SELECT t.n FROM (SELECT c.buyer_id, count(*) AS n FROM cart c GROUP BY c.buyer_id) t WHERE t.buyer_id > 1;
-- gives
SELECT t.n
FROM (
  SELECT c.buyer_id, count(*) AS n
  FROM cart AS c
  WHERE c.buyer_id > 1
  GROUP BY c.buyer_id
) AS t
WHERE t.buyer_id > 1;

-- case: a filter on a column that a window reads across
-- does not fire: push_down_filters
SELECT t.r FROM (SELECT c.id, rank() OVER (ORDER BY c.id) AS r FROM cart c) t WHERE t.id > 80;
