-- The genes that have both a common and a rare annotation.
SELECT bp._id FROM go_bp_all bp
WHERE bp.go_id IN ('GO:0008150', 'GO:0009987', 'GO:0006096')
GROUP BY bp._id HAVING count(DISTINCT bp.go_id) = 3;
