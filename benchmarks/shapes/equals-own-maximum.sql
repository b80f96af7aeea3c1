-- A comparison with a correlated maximum.
SELECT gi.symbol, p.pubmed_id
FROM gene_info gi
JOIN pubmed p ON p._id = gi._id
JOIN ec ON ec._id = gi._id
WHERE ec.ec_number LIKE '2.7.1%' AND p.pubmed_id = (SELECT max(p2.pubmed_id)
  FROM pubmed p2
  WHERE p2._id = gi._id);
