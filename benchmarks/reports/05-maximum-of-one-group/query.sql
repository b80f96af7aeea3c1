-- The latest automatic round of each listed feed, where the list has one entry.
SELECT fetch_round.id, fetch_round.feed_code, fetch_round.due_at
FROM fetch_round, (SELECT fetch_round.feed_code AS feed_code, max(fetch_round.due_at) AS last_due_at FROM fetch_round
  WHERE fetch_round.feed_code IN ('feed-1') AND (fetch_round.origin = 'catchup' OR fetch_round.origin = 'timer') GROUP BY fetch_round.feed_code) AS anon_1
WHERE fetch_round.feed_code = anon_1.feed_code AND fetch_round.due_at = anon_1.last_due_at;
