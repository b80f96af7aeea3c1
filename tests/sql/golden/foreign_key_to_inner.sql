-- case: a key that is never NULL
-- fires: foreign_key_to_inner
SELECT c.id, b.name FROM cart c LEFT JOIN buyer b ON b.id = c.buyer_id;
-- gives
SELECT c.id, b.name
FROM cart AS c
JOIN buyer AS b ON b.id = c.buyer_id;

-- case: a nullable key
-- does not fire: foreign_key_to_inner
SELECT c.id, b.name FROM cart c LEFT JOIN buyer b ON b.id = c.referrer_id;

-- case: a further condition
-- does not fire: foreign_key_to_inner
SELECT c.id, b.name FROM cart c LEFT JOIN buyer b ON b.id = c.buyer_id AND b.name = 'ann';

-- case: a child that an outer join makes up
-- does not fire: foreign_key_to_inner
SELECT a.id, b.name FROM buyer a LEFT JOIN cart c ON c.referrer_id = a.id LEFT JOIN buyer b ON b.id = c.buyer_id;

-- case: a foreign key that is NOT VALID
-- does not fire: foreign_key_to_inner
SELECT b.name FROM unchecked_child u LEFT JOIN buyer b ON b.id = u.buyer_id;
