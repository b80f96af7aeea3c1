-- A recursive CTE that feeds a join.
WITH RECURSIVE d AS (SELECT _id
  FROM go_term
  WHERE term = 'cell death'
  UNION
  SELECT r._id
  FROM go_bp_parents r
  JOIN d ON r._parent_id = d._id)
SELECT gi.symbol, count(DISTINCT t._id)
FROM d
JOIN go_term t ON t._id = d._id
JOIN go_bp bp ON bp.go_id = t.go_id
JOIN gene_info gi ON gi._id = bp._id
JOIN omim om ON om._id = gi._id
GROUP BY gi.symbol;
