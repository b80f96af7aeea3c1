CREATE TABLE albums AS SELECT g AS id, 'album-' || g AS name FROM generate_series(1, 200) g;
ALTER TABLE albums ADD PRIMARY KEY (id), ALTER name SET NOT NULL;
CREATE TABLE photos AS SELECT 1 + (g::bigint * 7919 % 400000)::int AS id, 1 + (g::bigint * 7919 % 400000)::int / 2000 AS album_id, g % 9 = 0 AS hidden, '/photos/' || md5(g::text) AS path FROM generate_series(1, 400000) g;
ALTER TABLE photos ADD PRIMARY KEY (id), ALTER album_id SET NOT NULL, ALTER hidden SET NOT NULL, ALTER path SET NOT NULL;
CREATE INDEX ON photos (album_id);
ALTER TABLE photos ADD FOREIGN KEY (album_id) REFERENCES albums;
VACUUM ANALYZE;
