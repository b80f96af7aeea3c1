-- A page of the parents that have some child.
SELECT DISTINCT g._id, g.gene_id
FROM genes g JOIN go_bp_all bp ON bp._id = g._id JOIN pubmed p ON p._id = g._id
WHERE g._id > 0 AND bp.evidence <> 'ND';
