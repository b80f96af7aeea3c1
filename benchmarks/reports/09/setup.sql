CREATE TABLE tickets AS SELECT g AS id, CASE WHEN g % 20 = 0 THEN 1 + g / 60 END AS duplicate_of_id, 'ticket-' || g AS subject FROM generate_series(1, 160000) g;
ALTER TABLE tickets ADD PRIMARY KEY (id), ALTER subject SET NOT NULL;
CREATE INDEX ON tickets (duplicate_of_id);
ALTER TABLE tickets ADD FOREIGN KEY (duplicate_of_id) REFERENCES tickets;
CREATE TABLE notes AS SELECT g AS id, 1 + (g::bigint * 7919 % 160000)::int AS ticket_id, 'note-' || g || repeat(' text', 20) AS body FROM generate_series(1, 400000) g;
ALTER TABLE notes ADD PRIMARY KEY (id), ALTER ticket_id SET NOT NULL, ALTER body SET NOT NULL;
CREATE INDEX ON notes (ticket_id);
ALTER TABLE notes ADD FOREIGN KEY (ticket_id) REFERENCES tickets;
VACUUM ANALYZE;
