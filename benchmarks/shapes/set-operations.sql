-- A join to an INTERSECT and an EXCEPT.
SELECT gi.symbol
FROM gene_info gi
JOIN omim om ON om._id = gi._id
JOIN (SELECT bp._id
  FROM go_bp_all bp
  JOIN go_term t ON t.go_id = bp.go_id
  WHERE t.term = 'metabolic process'
  INTERSECT
  SELECT cc._id
  FROM go_cc_all cc
  JOIN go_term t ON t.go_id = cc.go_id
  WHERE t.term = 'cytoplasm'
  EXCEPT
  SELECT _id
  FROM ec) s ON s._id = gi._id
WHERE gi.symbol LIKE 'AB%';
