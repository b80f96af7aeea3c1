CREATE TABLE part AS SELECT g AS id, 'part-' || g AS label FROM generate_series(1, 200000) g;
ALTER TABLE part ADD PRIMARY KEY (id), ALTER label SET NOT NULL;
CREATE TABLE kit_content AS SELECT g * 211 AS kit_id, 1 + g % 60 AS part_id FROM generate_series(1, 900) g;
ALTER TABLE kit_content ADD PRIMARY KEY (kit_id, part_id);
CREATE INDEX ON kit_content (part_id);
ALTER TABLE kit_content ADD FOREIGN KEY (kit_id) REFERENCES part, ADD FOREIGN KEY (part_id) REFERENCES part;
VACUUM ANALYZE;
