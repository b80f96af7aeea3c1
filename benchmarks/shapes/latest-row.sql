-- The last row of each key, by a window.
SELECT gi.symbol, l.pubmed_id
FROM gene_info gi
JOIN (SELECT _id, pubmed_id, row_number() OVER (PARTITION BY _id ORDER BY pubmed_id DESC) AS r
  FROM pubmed) l ON l._id = gi._id AND l.r = 1
JOIN go_cc cc ON cc._id = gi._id
JOIN go_term t ON t.go_id = cc.go_id
WHERE t.term = 'lysosome';
