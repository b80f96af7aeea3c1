-- case: aggregates of the same rows
-- fires: scalar_to_join
SELECT b.id, (SELECT count(*) FROM cart c WHERE c.buyer_id = b.id) AS n, (SELECT max(d.total) FROM cart d WHERE d.buyer_id = b.id) AS most FROM buyer b;
-- gives
SELECT b.id, totals.count AS n, totals.max AS most
FROM buyer AS b
LEFT JOIN LATERAL (
  SELECT count(*) AS count, max(c.total) AS max
  FROM cart AS c
  WHERE c.buyer_id = b.id
) AS totals ON true;

-- case: a lookup by key in a filter
-- fires: scalar_to_join
SELECT c.id FROM cart c WHERE (SELECT b.name FROM buyer b WHERE b.id = c.referrer_id LIMIT 1) = 'bo';
-- gives
SELECT c.id
FROM cart AS c
JOIN buyer AS b ON b.id = c.referrer_id
WHERE b.name = 'bo';

-- case: one that raises on a second row
-- does not fire: scalar_to_join
SELECT b.id, (SELECT c.id FROM cart c WHERE c.buyer_id = b.id AND c.id < 3) AS first FROM buyer b;

-- case: an aggregate that a CASE guards
-- does not fire: scalar_to_join
SELECT b.id, CASE WHEN b.id = 4 THEN (SELECT sum(1 / c.total) FROM cart c WHERE c.buyer_id = b.id) END AS s FROM buyer b;
