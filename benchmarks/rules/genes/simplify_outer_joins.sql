-- A selective filter at the end of a chain of LEFT JOINs.
SELECT count(*) FROM pubmed p LEFT JOIN go_bp_all bp ON bp._id = p._id LEFT JOIN go_term t ON t.go_id = bp.go_id
WHERE t.term = 'apoptotic process';
