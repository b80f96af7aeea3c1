-- The answers are counted once.
WITH thread AS (SELECT count(*) AS answers FROM messages WHERE thread_id = 11 AND NOT removed)
SELECT m.id, m.body, thread.answers FROM messages m, thread WHERE ((m.id = 11 AND m.thread_id IS NULL) OR m.thread_id = 11) AND NOT m.removed;
