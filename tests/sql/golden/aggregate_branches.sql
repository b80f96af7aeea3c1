-- case: counts and sums
-- fires: aggregate_branches
SELECT u.k, count(*), sum(u.v) FROM (SELECT buyer_id AS k, id AS v FROM cart UNION ALL SELECT id AS k, id AS v FROM buyer) u GROUP BY u.k;
-- gives
SELECT totals.k,
  CAST(COALESCE(sum(totals.count), 0) AS bigint) AS count,
  CAST(sum(totals.sum) AS bigint) AS sum
FROM (
  SELECT cart_2.buyer_id AS k, count(*) AS count, sum(cart_2.id) AS sum
  FROM cart AS cart_2
  GROUP BY cart_2.buyer_id
  UNION ALL
  SELECT buyer_2.id AS k, count(*) AS count, sum(buyer_2.id) AS sum
  FROM buyer AS buyer_2
  GROUP BY buyer_2.id
) AS totals
GROUP BY totals.k;

-- case: a distinct count
-- does not fire: aggregate_branches
SELECT count(DISTINCT u.k) FROM (SELECT buyer_id AS k FROM cart UNION ALL SELECT id AS k FROM buyer) u;

-- case: a key that reads no column
-- does not fire: aggregate_branches
SELECT count(*) FROM (SELECT id FROM cart WHERE id < 0 UNION ALL SELECT id FROM buyer WHERE id < 0) u GROUP BY now();
