-- case: an unread LEFT JOIN to a key
-- fires: eliminate_joins
SELECT c.id FROM cart c LEFT JOIN buyer b ON b.id = c.referrer_id AND b.name = 'ann';
-- gives
SELECT c.id
FROM cart AS c;

-- case: an unread LEFT JOIN under DISTINCT
-- fires: eliminate_joins
SELECT DISTINCT c.status FROM cart c LEFT JOIN sticker l ON l.cart_id = c.id;
-- gives
SELECT DISTINCT c.status
FROM cart AS c;

-- case: the parent of a nullable foreign key
-- fires: eliminate_joins
SELECT b.id, count(*) FROM cart c JOIN buyer b ON b.id = c.referrer_id GROUP BY b.id;
-- gives
SELECT c.referrer_id AS id, count(*) AS count
FROM cart AS c
WHERE c.referrer_id IS NOT NULL
GROUP BY c.referrer_id;

-- case: a self-join on a nullable key
-- fires: eliminate_joins
SELECT a.id, b.name FROM buyer a JOIN buyer b ON b.email = a.email;
-- gives
SELECT a.id, a.name
FROM buyer AS a
WHERE a.email IS NOT NULL;

-- case: a LEFT JOIN that repeats rows
-- does not fire: eliminate_joins
SELECT c.id FROM cart c LEFT JOIN sticker l ON l.cart_id = c.id;

-- case: a parent that is filtered
-- does not fire: eliminate_joins
SELECT c.id FROM cart c JOIN buyer b ON b.id = c.buyer_id WHERE b.name = 'ann';

-- case: a foreign key that is NOT VALID
-- does not fire: eliminate_joins
SELECT u.buyer_id FROM unchecked_child u JOIN buyer b ON b.id = u.buyer_id;

-- case: a foreign key that is deferrable
-- does not fire: eliminate_joins
SELECT d.buyer_id FROM deferred_child d JOIN buyer b ON b.id = d.buyer_id;

-- case: a foreign key whose triggers are disabled
-- does not fire: eliminate_joins
SELECT c.parent_id FROM lax_child c JOIN lax_parent p ON p.id = c.parent_id;

-- case: a partial index
-- does not fire: eliminate_joins
SELECT b.id FROM buyer b LEFT JOIN partly_unique p ON p.id = b.id;

-- case: a key that a child table gets around
-- does not fire: eliminate_joins
SELECT b.id FROM buyer b LEFT JOIN inherited_key k ON k.id = b.id;
