-- A late page of wide rows.
SELECT * FROM "permits" ORDER BY "permits"."id" ASC LIMIT 50 OFFSET 330000;
