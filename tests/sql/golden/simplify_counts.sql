-- case: a whole row
-- fires: simplify_counts
SELECT count(t.*) FROM (SELECT * FROM cart WHERE total > 1) t;
-- gives
SELECT count(*) AS count
FROM cart
WHERE cart.total > 1;

-- case: a key
-- fires: simplify_counts
SELECT c.status, count(c.id) FROM cart c GROUP BY c.status;
-- gives
SELECT c.status, count(*) AS count
FROM cart AS c
GROUP BY c.status;

-- case: a nullable column
-- does not fire: simplify_counts
SELECT count(c.status) FROM cart c;

-- case: a row that an outer join makes up
-- does not fire: simplify_counts
SELECT count(c.*), count(c.id) FROM buyer b LEFT JOIN cart c ON c.buyer_id = b.id;
