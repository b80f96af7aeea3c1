-- One join, filtered alike, on both sides of a self-join.
SELECT count(*)
FROM (SELECT bp.go_id, count(*) AS n FROM go_bp_all bp JOIN chromosomes ch ON ch._id = bp._id WHERE bp.evidence LIKE 'I%' GROUP BY bp.go_id) a
JOIN (SELECT bp.go_id, count(*) AS n FROM go_bp_all bp JOIN chromosomes ch ON ch._id = bp._id WHERE bp.evidence LIKE 'I%' GROUP BY bp.go_id) b ON a.n = b.n;
