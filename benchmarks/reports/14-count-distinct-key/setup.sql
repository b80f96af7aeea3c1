CREATE TABLE library AS SELECT ('library-' || g)::varchar(36) AS id FROM generate_series(1, 3) g;
ALTER TABLE library ADD PRIMARY KEY (id);
CREATE TABLE borrower AS SELECT md5(g::text)::uuid::varchar(36) AS id, ('library-' || CASE WHEN g % 50 = 0 THEN 2 ELSE 1 END)::varchar(36) AS library_id, 'card-' || g AS card FROM generate_series(1, 250000) g;
ALTER TABLE borrower ADD PRIMARY KEY (id), ALTER library_id SET NOT NULL, ALTER card SET NOT NULL;
CREATE INDEX ON borrower (library_id);
ALTER TABLE borrower ADD FOREIGN KEY (library_id) REFERENCES library;
VACUUM ANALYZE;
