-- A grouped CTE with two selective readers.
WITH lit AS (SELECT _id, count(*) AS n
  FROM pubmed
  GROUP BY _id)
SELECT g1.symbol, g2.symbol, l1.n, l2.n
FROM pfam a
JOIN pfam b ON b.pfam_id = a.pfam_id AND b._id <> a._id
JOIN gene_info g1 ON g1._id = a._id
JOIN gene_info g2 ON g2._id = b._id
JOIN lit l1 ON l1._id = a._id
JOIN lit l2 ON l2._id = b._id
WHERE g1.symbol = 'TP53' AND l2.n > 10;
