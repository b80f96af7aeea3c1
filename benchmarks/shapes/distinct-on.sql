-- The last row of each key, by DISTINCT ON.
SELECT gi.symbol, l.accession
FROM gene_info gi
JOIN go_mf mf ON mf._id = gi._id
JOIN go_term t ON t.go_id = mf.go_id
LEFT JOIN (SELECT DISTINCT ON (_id) _id, accession
  FROM refseq
  ORDER BY _id, accession DESC) l ON l._id = gi._id
WHERE t.term = 'kinase activity';
