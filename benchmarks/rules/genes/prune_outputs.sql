-- The count of a listing whose rows each have a rank.
SELECT count(*) FROM (
  SELECT DISTINCT g._id FROM (
    SELECT g._id, p.pubmed_id, rank() OVER (PARTITION BY g._id ORDER BY p.pubmed_id) AS place
    FROM genes g LEFT JOIN pubmed p ON p._id = g._id) g) listed;
