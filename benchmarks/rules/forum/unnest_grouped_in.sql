-- A few members, tested against groups of a join.
SELECT m.id FROM member m
WHERE m.about LIKE '00%'
  AND m.id IN (SELECT p.author_id FROM post p JOIN tag t ON t.post_id = p.id GROUP BY p.author_id HAVING sum(p.score) > 2000);
