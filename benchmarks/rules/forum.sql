-- The made-up forum that the queries in forum/ read.
CREATE TABLE board AS SELECT n AS id, 'board ' || n AS name, n % 20 AS site FROM generate_series(1, 200) n;
CREATE TABLE member AS SELECT n AS id, 'member ' || n AS name, n % 50 AS country, md5(n::text) AS about
  FROM generate_series(1, 20000) n;
CREATE TABLE post AS SELECT n AS id, 1 + (n::bigint * n % 9973 % 200)::int AS board_id,
  1 + (n::bigint * 7919 % 19000)::int AS author_id, timestamp '2024-01-01' + n * interval '30 seconds' AS posted_at,
  n % 101 AS score, md5(n::text) AS body FROM generate_series(1, 800000) n;
CREATE TABLE tag AS SELECT n AS post_id, name FROM generate_series(1, 400000) n,
  LATERAL (VALUES ('common'), ('topic ' || n % 3), (CASE WHEN n % 2000 = 0 THEN 'rare' ELSE 'other' END)) names(name);
CREATE TABLE badge AS SELECT n AS id, 1 + n % 20000 AS member_id, n % 37 AS kind FROM generate_series(1, 400000) n;
UPDATE post SET board_id = 200 - id % 10 WHERE id <= 300000;
ALTER TABLE board ADD PRIMARY KEY (id);
ALTER TABLE member ADD PRIMARY KEY (id);
ALTER TABLE post ADD PRIMARY KEY (id), ALTER board_id SET NOT NULL, ALTER author_id SET NOT NULL;
ALTER TABLE tag ADD PRIMARY KEY (post_id, name);
ALTER TABLE badge ADD PRIMARY KEY (id);
CREATE INDEX ON post (board_id, posted_at);
CREATE INDEX ON post (author_id);
CREATE INDEX ON tag (name);
CREATE INDEX ON badge (member_id);
CREATE FUNCTION tags_of(post int) RETURNS bigint STABLE LANGUAGE plpgsql
  AS 'BEGIN RETURN (SELECT count(*) FROM tag WHERE post_id = post); END';
VACUUM FULL post;
VACUUM ANALYZE;
