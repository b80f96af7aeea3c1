-- An ORM's count, with a LEFT JOIN that only the page's query needs.
SELECT count(DISTINCT g._id)
FROM genes g LEFT JOIN go_bp_all bp ON bp._id = g._id LEFT JOIN gene_info gi ON gi._id = bp._id
WHERE g.gene_id LIKE '1%';
