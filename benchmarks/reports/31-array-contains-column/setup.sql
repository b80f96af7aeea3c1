CREATE TABLE "Flats" AS SELECT g AS "Id", 'district-' || g % 499 AS "District", 'heating-' || g % 7 AS "Heating" FROM generate_series(1, 150000) g;
ALTER TABLE "Flats" ADD PRIMARY KEY ("Id"), ALTER "District" SET NOT NULL, ALTER "Heating" SET NOT NULL;
CREATE INDEX ON "Flats" ("District", "Heating");
CREATE TABLE "SavedSearches" AS SELECT g AS "Id", ARRAY['district-' || g, 'district-' || g * 20] AS "Districts", ARRAY['heating-1', 'heating-' || g % 7] AS "Heatings" FROM generate_series(1, 12) g;
ALTER TABLE "SavedSearches" ADD PRIMARY KEY ("Id"), ALTER "Districts" SET NOT NULL, ALTER "Heatings" SET NOT NULL;
VACUUM ANALYZE;
