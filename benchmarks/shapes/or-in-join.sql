-- An OR of two keys.
SELECT count(*)
FROM go_term a
JOIN go_bp_parents r ON r._id = a._id OR r._parent_id = a._id
JOIN go_term b ON b._id = r._id
JOIN go_bp bp ON bp.go_id = b.go_id
WHERE a.term LIKE 'apoptotic%';
