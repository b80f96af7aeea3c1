-- The posts with two common tags and a rare one.
SELECT t.post_id FROM tag t WHERE t.name IN ('common', 'topic 1', 'rare') GROUP BY t.post_id HAVING count(DISTINCT t.name) = 3;
