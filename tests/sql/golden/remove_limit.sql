-- case: a lookup by key
-- fires: remove_limit
SELECT c.id, b.name FROM cart c LEFT JOIN LATERAL (SELECT name FROM buyer WHERE id = c.referrer_id LIMIT 1) b ON true;
-- gives
SELECT c.id, buyer.name
FROM cart AS c
LEFT JOIN buyer ON buyer.id = c.referrer_id;

-- case: no key
-- does not fire: remove_limit
SELECT b.id, c.found FROM buyer b, LATERAL (SELECT 1 AS found FROM cart WHERE buyer_id = b.id LIMIT 1) c;

-- case: an offset
-- does not fire: remove_limit
SELECT c.id FROM cart c, LATERAL (SELECT name FROM buyer WHERE id = c.buyer_id LIMIT 1 OFFSET 1) b;

-- case: a partial index
-- does not fire: remove_limit
SELECT b.id FROM buyer b, LATERAL (SELECT id FROM partly_unique WHERE id = b.id LIMIT 1) p;
