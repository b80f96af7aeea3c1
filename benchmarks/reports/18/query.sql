-- A late page by a keyset whose two columns sort in opposite directions.
SELECT listing.id, listing.price, listing.title FROM listing
WHERE listing.price < 9000 OR listing.price = 9000 AND listing.id > 150000 ORDER BY listing.price DESC, listing.id LIMIT 51;
