-- A lookup by an integer key, with the values sent as decimal numbers.
SELECT "recipes"."id", "recipes"."title", "cooks"."name" FROM "recipes" INNER JOIN "cooks" ON "cooks"."id" = "recipes"."cook_id" WHERE "recipes"."id" IN (271828.0, 31415.0, 141421.0, 173205.0, 223606.0, 244948.0, 264575.0, 316227.0);
