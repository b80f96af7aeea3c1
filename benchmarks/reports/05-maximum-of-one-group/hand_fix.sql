-- Without GROUP BY, the maximum is read from the end of the index.
SELECT id, feed_code, due_at FROM fetch_round
WHERE feed_code = 'feed-1' AND due_at = (SELECT max(due_at) FROM fetch_round WHERE feed_code = 'feed-1' AND origin IN ('catchup', 'timer'));
