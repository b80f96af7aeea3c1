-- A LEFT JOIN whose ON filters the right side.
SELECT count(*), count(bp._id) FROM pubmed p LEFT JOIN go_bp_all bp ON bp._id = p._id AND bp.evidence = 'IDA' WHERE p._id < 3000;
