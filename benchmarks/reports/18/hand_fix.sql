-- A range on the first column tells the index where to start.
SELECT id, price, title FROM listing WHERE price <= 9000 AND (price < 9000 OR id > 150000) ORDER BY price DESC, id LIMIT 51;
