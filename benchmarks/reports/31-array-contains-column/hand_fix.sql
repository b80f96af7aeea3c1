-- Comparisons that the index supports.
SELECT s."Id", (SELECT count(*)::int FROM "Flats" AS f WHERE f."District" = ANY (s."Districts") AND f."Heating" = ANY (s."Heatings")) AS "Matches"
FROM "SavedSearches" AS s;
