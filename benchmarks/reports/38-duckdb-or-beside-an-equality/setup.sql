CREATE TABLE rentals AS SELECT g AS id, g % 150 AS model_id, g * 7919 % 1009 AS day FROM generate_series(1, 100000) t(g);
ALTER TABLE rentals ADD PRIMARY KEY (id);
ANALYZE;
