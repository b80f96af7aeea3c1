-- The latest posts of a few busy boards.
SELECT p.id, p.body FROM post p WHERE p.board_id IN (191, 193, 195, 197) ORDER BY p.posted_at DESC LIMIT 20;
