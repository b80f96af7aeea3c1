-- Distinct counts of two fan-outs, for each of the groups that a third table gives.
SELECT ch._id, count(DISTINCT p.pubmed_id), count(DISTINCT bp.go_id)
FROM chromosomes ch JOIN pubmed p ON p._id = ch._id JOIN go_bp bp ON bp._id = ch._id
WHERE ch.chromosome = '21' GROUP BY ch._id;
