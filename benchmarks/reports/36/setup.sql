CREATE TABLE tracks AS SELECT 1 + (g::bigint * 7919 % 400000)::int AS id, g % 200 = 0 AS withdrawn, 'track-' || g AS title, repeat('name ', 30) AS credits FROM generate_series(1, 400000) g;
ALTER TABLE tracks ADD PRIMARY KEY (id), ALTER withdrawn SET NOT NULL, ALTER title SET NOT NULL, ALTER credits SET NOT NULL;
CREATE INDEX ON tracks (id) WHERE withdrawn;
CREATE INDEX ON tracks (id) WHERE NOT withdrawn;
CREATE TABLE playlist_tracks AS SELECT g / 2000 AS playlist_id, 1 + (g::bigint * 104729 % 400000)::int AS track_id FROM generate_series(1, 400000) g;
ALTER TABLE playlist_tracks ADD PRIMARY KEY (playlist_id, track_id);
ALTER TABLE playlist_tracks ADD FOREIGN KEY (track_id) REFERENCES tracks;
VACUUM ANALYZE;
