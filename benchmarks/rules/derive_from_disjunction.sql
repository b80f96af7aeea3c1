-- An OR whose arms each filter both tables.
SELECT count(*) FROM gene_info gi JOIN go_bp_all bp ON bp._id = gi._id JOIN pubmed p ON p._id = gi._id
WHERE (gi.symbol = 'TP53' AND bp.evidence = 'IDA') OR (gi.symbol = 'EGFR' AND bp.evidence = 'IMP') OR (gi.symbol = 'TNF' AND bp.evidence = 'IEA')
  OR (gi.symbol = 'APOE' AND bp.evidence = 'TAS') OR (gi.symbol = 'IL6' AND bp.evidence = 'IDA') OR (gi.symbol = 'AKT1' AND bp.evidence = 'ISS');
