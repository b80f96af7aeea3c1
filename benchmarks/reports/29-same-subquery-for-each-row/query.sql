-- A long thread, where each message carries the thread's number of answers.
SELECT m.id, m.body, (SELECT count(*) FROM messages WHERE messages.thread_id = (CASE WHEN m.thread_id IS NULL THEN m.id ELSE m.thread_id END) AND messages.removed = false) AS answers
FROM messages m WHERE ((m.id = 11 AND m.thread_id IS NULL) OR m.thread_id = 11) AND m.removed = false;
