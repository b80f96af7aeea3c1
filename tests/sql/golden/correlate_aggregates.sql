-- case: two fan-outs
-- fires: correlate_aggregates
SELECT b.id, count(DISTINCT c.id), max(r.total) FROM buyer b LEFT JOIN cart c ON c.buyer_id = b.id LEFT JOIN cart r ON r.referrer_id = b.id GROUP BY b.id;
-- gives
SELECT b.id,
  (
    SELECT count(*)
    FROM cart AS c_2
    WHERE c_2.buyer_id = b.id
  ) AS count,
  (
    SELECT max(r_2.total)
    FROM cart AS r_2
    WHERE r_2.referrer_id = b.id
  ) AS max
FROM buyer AS b;

-- case: grandchildren, with HAVING
-- fires: correlate_aggregates
SELECT b.id, count(l.name) FROM buyer b LEFT JOIN cart c ON c.buyer_id = b.id LEFT JOIN sticker l ON l.cart_id = c.id GROUP BY b.id HAVING count(l.name) <> 1;
-- gives
SELECT b.id,
  (
    SELECT count(*)
    FROM cart AS c_2
    JOIN sticker AS l_2 ON l_2.cart_id = c_2.id
    WHERE c_2.buyer_id = b.id
  ) AS count
FROM buyer AS b
WHERE (
  SELECT count(*)
  FROM cart AS c_2
  JOIN sticker AS l_2 ON l_2.cart_id = c_2.id
  WHERE c_2.buyer_id = b.id
) <> 1;

-- case: count(*) counts the row that the join makes up
-- does not fire: correlate_aggregates
SELECT b.id, count(*) FROM buyer b LEFT JOIN cart c ON c.buyer_id = b.id GROUP BY b.id;

-- case: a sum that another fan-out multiplies
-- does not fire: correlate_aggregates
SELECT b.id, sum(c.total) FROM buyer b LEFT JOIN cart c ON c.buyer_id = b.id LEFT JOIN cart r ON r.referrer_id = b.id GROUP BY b.id;

-- case: groups of several rows
-- does not fire: correlate_aggregates
SELECT b.name, count(c.id) FROM buyer b LEFT JOIN cart c ON c.buyer_id = b.id GROUP BY b.name;
