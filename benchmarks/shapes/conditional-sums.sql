-- Sums of CASE and FILTER over two fan-outs.
SELECT t.term, sum(CASE WHEN bp.evidence = 'IEA' THEN 1 ELSE 0 END) AS iea, count(*) FILTER (WHERE gt.gene_type = 'ncRNA') AS nc
FROM go_term anc
JOIN go_bp_parents r ON r._parent_id = anc._id
JOIN go_term t ON t._id = r._id
JOIN go_bp_all bp ON bp.go_id = t.go_id
JOIN genetype gt ON gt._id = bp._id
JOIN pubmed p ON p._id = bp._id
WHERE anc.term = 'cell death'
GROUP BY t.term;
