-- A distinct count for each of a few groups.
SELECT bp.evidence, count(DISTINCT bp.go_id) FROM go_bp_all bp JOIN chromosomes ch ON ch._id = bp._id GROUP BY bp.evidence;
