-- The number of flats that match each saved search.
SELECT s."Id", (SELECT count(*)::int FROM "Flats" AS f WHERE s."Districts" @> ARRAY[f."District"]::text[] AND s."Heatings" @> ARRAY[f."Heating"]::text[]) AS "Matches"
FROM "SavedSearches" AS s;
