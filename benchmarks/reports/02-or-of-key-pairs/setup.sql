CREATE TABLE layers AS SELECT g AS id, CASE WHEN g > 1 THEN g - 1 END AS base_id FROM generate_series(1, 60100) g;
ALTER TABLE layers ADD PRIMARY KEY (id);
ALTER TABLE layers ADD FOREIGN KEY (base_id) REFERENCES layers;
CREATE TABLE layer_settings AS SELECT CASE WHEN g <= 340000 THEN 1 + (g - 1) / 3400 ELSE g - 339900 END AS layer_id, (ARRAY['theme', 'quota', 'locale', 'alert'])[1 + g % 4] AS section, 'k' || g % 3400 AS name, g % 97 AS setting FROM generate_series(1, 400000) g;
ALTER TABLE layer_settings ADD PRIMARY KEY (layer_id, section, name), ALTER setting SET NOT NULL;
ALTER TABLE layer_settings ADD FOREIGN KEY (layer_id) REFERENCES layers;
VACUUM ANALYZE;
