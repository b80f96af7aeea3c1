-- The latest post of each board.
SELECT DISTINCT ON (p.board_id) p.board_id, p.id, p.body FROM post p ORDER BY p.board_id, p.posted_at DESC;
