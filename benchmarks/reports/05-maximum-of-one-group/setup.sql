CREATE TABLE feed AS SELECT 'feed-' || g AS code FROM generate_series(1, 40) g;
ALTER TABLE feed ADD PRIMARY KEY (code);
CREATE TABLE fetch_round AS SELECT g AS id, 'feed-' || CASE WHEN g % 10 > 0 THEN 1 ELSE 1 + g / 10 % 40 END AS feed_code, timestamp '2024-01-01' + (g::bigint * 7919 % 400009)::int * interval '1 minute' AS due_at, 'round-' || g AS label, repeat('option ', 90) AS options, (ARRAY['timer', 'timer', 'catchup', 'manual'])[1 + g * 7 % 11 % 4] AS origin FROM generate_series(1, 400000) g;
ALTER TABLE fetch_round ADD PRIMARY KEY (id), ALTER feed_code SET NOT NULL, ALTER due_at SET NOT NULL, ALTER label SET NOT NULL, ALTER options SET NOT NULL, ALTER origin SET NOT NULL, ADD UNIQUE (feed_code, due_at);
ALTER TABLE fetch_round ADD FOREIGN KEY (feed_code) REFERENCES feed;
VACUUM ANALYZE;
