CREATE TABLE signups AS SELECT g AS id, g * 37 AS phone, g * 53 AS card FROM generate_series(1, 400) t(g);
ALTER TABLE signups ADD PRIMARY KEY (id);
CREATE TABLE customers AS SELECT g AS id, g * 3 % 100003 AS phone, g * 7919 % 200003 AS card FROM generate_series(1, 100000) t(g);
ALTER TABLE customers ADD PRIMARY KEY (id);
ANALYZE;
