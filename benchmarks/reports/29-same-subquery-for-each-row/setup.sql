CREATE TABLE messages AS SELECT g AS id, CASE WHEN g % 100 = 0 THEN 11 WHEN g > 20000 AND g % 3 > 0 THEN 12 + g % 19000 END AS thread_id, g % 23 = 0 AS removed, 'message-' || g AS body FROM generate_series(1, 200000) g;
ALTER TABLE messages ADD PRIMARY KEY (id), ALTER removed SET NOT NULL, ALTER body SET NOT NULL;
CREATE INDEX ON messages (thread_id, removed);
ALTER TABLE messages ADD FOREIGN KEY (thread_id) REFERENCES messages;
VACUUM ANALYZE;
