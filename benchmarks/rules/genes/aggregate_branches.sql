-- A count over two many-to-many joins.
SELECT u.evidence, count(*) FROM (
  SELECT bp.evidence FROM go_bp bp JOIN refseq r ON r._id = bp._id
  UNION ALL
  SELECT mf.evidence FROM go_mf mf JOIN refseq r ON r._id = mf._id) u
GROUP BY u.evidence;
