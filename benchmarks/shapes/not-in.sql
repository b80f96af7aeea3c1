-- Two NOT INs.
SELECT gi.symbol
FROM gene_info gi
JOIN go_cc cc ON cc._id = gi._id
JOIN go_term t ON t.go_id = cc.go_id
WHERE t.term = 'lysosome' AND gi._id NOT IN (SELECT bp._id
  FROM go_bp_all bp
  JOIN go_term t2 ON t2.go_id = bp.go_id
  WHERE t2.term = 'transport') AND gi._id NOT IN (SELECT rs._id
  FROM refseq rs
  WHERE rs.accession LIKE 'XM%');
