-- case: the count of a page's query
-- fires: prune_outputs
SELECT count(*) FROM (SELECT c.id, b.name FROM cart c LEFT JOIN buyer b ON b.id = c.referrer_id ORDER BY c.id LIMIT 50) page;
-- gives
SELECT count(*) AS count
FROM (
  SELECT c.id
  FROM cart AS c
  ORDER BY c.id
  LIMIT 50
) AS page;

-- case: DISTINCT compares every output
-- does not fire: prune_outputs
SELECT count(*) FROM (SELECT DISTINCT c.status, c.buyer_id FROM cart c) kinds;

-- case: the last aggregate makes the one row
-- does not fire: prune_outputs
SELECT one FROM (SELECT 1 AS one, count(*) AS n FROM cart) totals;
