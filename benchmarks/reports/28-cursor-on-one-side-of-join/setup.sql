CREATE TABLE mailboxes AS SELECT 1 + (g::bigint * 97 % 400000)::int AS id, 'box' || g || '@example.org' AS address, CASE WHEN g % 50 = 0 THEN timestamp '2024-01-01' END AS closed_at FROM generate_series(1, 400000) g;
ALTER TABLE mailboxes ADD PRIMARY KEY (id), ALTER address SET NOT NULL;
CREATE TABLE mailbox_backups AS SELECT g AS mailbox_id, g % 70000 AS bytes FROM generate_series(1, 400000) g;
ALTER TABLE mailbox_backups ADD PRIMARY KEY (mailbox_id), ALTER bytes SET NOT NULL;
ALTER TABLE mailbox_backups ADD FOREIGN KEY (mailbox_id) REFERENCES mailboxes;
VACUUM ANALYZE;
