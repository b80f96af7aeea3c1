-- A filter on a grouped join.
SELECT t._id, t.n FROM (
  SELECT p._id, count(*) AS n FROM pubmed p JOIN go_bp_all bp ON bp._id = p._id JOIN refseq r ON r._id = p._id GROUP BY p._id) t
WHERE t._id BETWEEN 100 AND 120;
