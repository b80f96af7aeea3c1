-- The engine walks the primary key for rows at its far end. A statement that calls PL/pgSQL may not be given settings.
SELECT p.id, tags_of(p.id) FROM post p WHERE p.board_id = 191 AND p.posted_at < '2024-01-10' ORDER BY p.id DESC LIMIT 5;
