-- The cursor bounds both tables.
SELECT b.mailbox_id, m.address, b.bytes FROM mailbox_backups b JOIN mailboxes m ON b.mailbox_id = m.id
WHERE m.closed_at IS NULL AND b.mailbox_id > 370000 AND m.id > 370000 ORDER BY b.mailbox_id ASC LIMIT 2000;
