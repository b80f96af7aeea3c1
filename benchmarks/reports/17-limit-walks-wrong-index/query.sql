-- The first photos of a recent album, which lie at the far end of the primary key.
SELECT "photos".* FROM "photos" WHERE "photos"."album_id" = 198 AND "photos"."hidden" = FALSE ORDER BY "photos"."id" ASC LIMIT 5;
