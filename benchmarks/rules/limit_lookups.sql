-- The first rows of a few large keys.
SELECT o._id, o._offspring_id FROM go_bp_offspring o
WHERE o._id IN (SELECT t._id FROM go_term t WHERE t.term IN ('cellular process', 'metabolic process', 'biological regulation'))
ORDER BY o._offspring_id DESC, o._id LIMIT 20;
