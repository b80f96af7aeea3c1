-- The first three of each group.
SELECT *
FROM (SELECT t.term, gi.symbol, count(*) AS papers, row_number() OVER (PARTITION BY t.term ORDER BY count(*) DESC, gi.symbol) AS r
  FROM go_term anc
  JOIN go_cc_offspring o ON o._id = anc._id
  JOIN go_term t ON t._id = o._offspring_id
  JOIN go_cc cc ON cc.go_id = t.go_id
  JOIN gene_info gi ON gi._id = cc._id
  JOIN pubmed p ON p._id = gi._id
  WHERE anc.term = 'synapse'
  GROUP BY t.term, gi.symbol) x
WHERE r <= 3;
