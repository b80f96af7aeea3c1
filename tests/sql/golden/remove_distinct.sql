-- case: a key among the outputs
-- fires: remove_distinct
SELECT DISTINCT c.id, b.name FROM cart c JOIN buyer b ON b.id = c.buyer_id;
-- gives
SELECT c.id, b.name
FROM cart AS c
JOIN buyer AS b ON b.id = c.buyer_id;

-- case: a count of a key
-- fires: remove_distinct
SELECT b.name, count(DISTINCT c.id) FROM cart c JOIN buyer b ON b.id = c.buyer_id GROUP BY b.name;
-- gives
SELECT b.name, count(*) AS count
FROM cart AS c
JOIN buyer AS b ON b.id = c.buyer_id
GROUP BY b.name;

-- case: a nullable key
-- does not fire: remove_distinct
SELECT DISTINCT b.email FROM buyer b;

-- case: a fan-out
-- does not fire: remove_distinct
SELECT DISTINCT c.id FROM cart c JOIN sticker l ON l.cart_id = c.id;

-- case: a key that a child table gets around
-- does not fire: remove_distinct
SELECT DISTINCT k.id FROM inherited_key k;
