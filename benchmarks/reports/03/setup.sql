CREATE TABLE cooks AS SELECT g AS id, 'cook-' || g AS name FROM generate_series(1, 5000) g;
ALTER TABLE cooks ADD PRIMARY KEY (id), ALTER name SET NOT NULL;
CREATE TABLE recipes AS SELECT g AS id, 1 + g % 5000 AS cook_id, 'recipe-' || g AS title FROM generate_series(1, 400000) g;
ALTER TABLE recipes ADD PRIMARY KEY (id), ALTER cook_id SET NOT NULL, ALTER title SET NOT NULL;
CREATE INDEX ON recipes (cook_id);
ALTER TABLE recipes ADD FOREIGN KEY (cook_id) REFERENCES cooks;
VACUUM ANALYZE;
