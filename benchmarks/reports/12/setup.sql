CREATE TABLE band AS SELECT g AS id, 'band-' || g AS name FROM generate_series(1, 60) g;
ALTER TABLE band ADD PRIMARY KEY (id), ALTER name SET NOT NULL;
CREATE TABLE gig AS SELECT g AS id, 'town-' || g % 300 AS town FROM generate_series(1, 20000) g;
ALTER TABLE gig ADD PRIMARY KEY (id), ALTER town SET NOT NULL;
CREATE TABLE billing AS SELECT g AS id, 1 + g % 60 AS band_id, 1 + (g - 1) / 5 AS gig_id FROM generate_series(1, 100000) g;
ALTER TABLE billing ADD PRIMARY KEY (id), ALTER band_id SET NOT NULL, ALTER gig_id SET NOT NULL;
ALTER TABLE billing ADD FOREIGN KEY (band_id) REFERENCES band, ADD FOREIGN KEY (gig_id) REFERENCES gig;
VACUUM ANALYZE;
