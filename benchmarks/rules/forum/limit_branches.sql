-- One feed from two boards.
SELECT p.id, p.posted_at, p.body FROM post p WHERE p.board_id = 191
UNION
SELECT p.id, p.posted_at, p.body FROM post p WHERE p.board_id = 192
ORDER BY 2 DESC LIMIT 20;
