-- Correlated counts as outputs, with indexes.
SELECT gi.symbol, (SELECT count(*)
  FROM pubmed p
  WHERE p._id = gi._id) AS papers, (SELECT count(DISTINCT bp.go_id)
  FROM go_bp bp
  WHERE bp._id = gi._id) AS terms
FROM gene_info gi
JOIN chromosomes ch ON ch._id = gi._id
JOIN go_mf mf ON mf._id = gi._id
JOIN go_term t ON t.go_id = mf.go_id
WHERE t.term = 'ATP binding' AND ch.chromosome IN ('1', '2')
ORDER BY papers DESC, gi._id
LIMIT 20;
