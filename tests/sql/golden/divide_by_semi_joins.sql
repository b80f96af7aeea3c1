-- case: all of a list
-- fires: divide_by_semi_joins
SELECT l.cart_id FROM sticker l WHERE l.name IN ('gift', 'rush') GROUP BY l.cart_id HAVING count(DISTINCT l.name) = 2;
-- gives
SELECT l.cart_id
FROM sticker AS l
JOIN sticker AS l_2 ON l_2.cart_id = l.cart_id
JOIN sticker AS l_3 ON l_3.cart_id = l.cart_id
WHERE l.name IN ('gift', 'rush')
  AND l_2.name = 'gift'
  AND l_3.name = 'rush'
GROUP BY l.cart_id
HAVING count(DISTINCT l.name) = 2;

-- case: some of a list
-- does not fire: divide_by_semi_joins
SELECT l.cart_id FROM sticker l WHERE l.name IN ('gift', 'rush', 'bulk') GROUP BY l.cart_id HAVING count(DISTINCT l.name) = 2;

-- case: a count of rows
-- does not fire: divide_by_semi_joins
SELECT l.cart_id FROM sticker l WHERE l.name IN ('gift', 'rush') GROUP BY l.cart_id HAVING count(*) = 2;
