-- Two boards of a CTE that has to be computed once.
WITH totals AS MATERIALIZED (SELECT p.board_id, p.score, count(*) AS n FROM post p GROUP BY p.board_id, p.score)
SELECT a.score, a.n, b.n FROM totals a JOIN totals b ON b.score = a.score WHERE a.board_id = 2 AND b.board_id = 5;
