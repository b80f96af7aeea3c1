CREATE TABLE catches AS SELECT g AS id, 'species-' || g % 40 AS species, 'harbour-' || g * 7919 % 211 AS harbour FROM generate_series(1, 400000) t(g);
ANALYZE;
