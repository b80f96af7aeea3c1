-- The notes on a ticket and on its duplicates.
SELECT "notes".* FROM "notes" INNER JOIN "tickets" ON "tickets"."id" = "notes"."ticket_id" WHERE ("tickets"."duplicate_of_id" = 777 OR "notes"."ticket_id" = 777);
