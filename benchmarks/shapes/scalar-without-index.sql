-- A correlated count that no index serves.
SELECT gi.symbol, pf.pfam_id, (SELECT count(*)
  FROM pfam p2
  WHERE p2.pfam_id = pf.pfam_id) AS family
FROM gene_info gi
JOIN pfam pf ON pf._id = gi._id
JOIN chromosomes ch ON ch._id = gi._id
WHERE gi.symbol LIKE 'AB%' AND ch.chromosome <> 'X';
