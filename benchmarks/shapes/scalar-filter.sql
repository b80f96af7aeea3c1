-- A filter on a correlated count.
SELECT gi.symbol
FROM gene_info gi
JOIN genetype gt ON gt._id = gi._id
JOIN go_cc cc ON cc._id = gi._id
JOIN go_term t ON t.go_id = cc.go_id
WHERE t.term = 'lysosome' AND gt.gene_type = 'protein-coding' AND (SELECT count(*)
  FROM pubmed p
  WHERE p._id = gi._id) > 200;
