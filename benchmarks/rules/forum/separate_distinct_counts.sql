-- Distinct counts of two fan-outs.
SELECT m.id, count(DISTINCT p.score), count(DISTINCT b.kind)
FROM member m JOIN post p ON p.author_id = m.id JOIN badge b ON b.member_id = m.id
WHERE m.country < 5 GROUP BY m.id;
