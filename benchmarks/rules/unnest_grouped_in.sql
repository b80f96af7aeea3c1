-- A few genes, tested against groups of a large table.
SELECT gi.symbol FROM gene_info gi
WHERE gi.symbol LIKE 'ZNF1%' AND gi._id IN (SELECT p._id FROM pubmed p GROUP BY p._id HAVING max(p.pubmed_id) > min(p.pubmed_id));
