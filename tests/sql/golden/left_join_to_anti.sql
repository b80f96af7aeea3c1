-- case: a column that is never NULL
-- fires: left_join_to_anti
SELECT b.id FROM buyer b LEFT JOIN cart c ON c.buyer_id = b.id WHERE c.id IS NULL;
-- gives
SELECT b.id
FROM buyer AS b
WHERE NOT EXISTS (SELECT 1 FROM cart AS c WHERE c.buyer_id = b.id);

-- case: a nullable column
-- does not fire: left_join_to_anti
SELECT b.id FROM buyer b LEFT JOIN cart c ON c.buyer_id = b.id WHERE c.status IS NULL;
