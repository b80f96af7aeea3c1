-- Recent taps, counted by a key that the index on time does not hold.
SELECT count(t0."token") FROM "taps" AS t0 WHERE (t0."tapped_at" > '2024-01-03 12:00:00');
