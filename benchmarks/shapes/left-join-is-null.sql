-- An anti-join written as an outer join.
SELECT ch.chromosome, count(*)
FROM gene_info gi
JOIN chromosomes ch ON ch._id = gi._id
JOIN genetype gt ON gt._id = gi._id
LEFT JOIN pubmed p ON p._id = gi._id
LEFT JOIN go_bp_all bp ON bp._id = gi._id
WHERE gt.gene_type = 'protein-coding' AND bp._id IS NULL
GROUP BY 1;
