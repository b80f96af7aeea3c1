-- The primary key no longer gives the order.
SELECT "photos".* FROM "photos" WHERE "photos"."album_id" = 198 AND "photos"."hidden" = FALSE ORDER BY "photos"."id" + 0 ASC LIMIT 5;
