-- The number of rows that an incremental export will copy.
SELECT COUNT(t.*) FROM (SELECT * FROM "public"."webhooks" WHERE "received_at" > '2024-01-01 01:00:00') AS t;
