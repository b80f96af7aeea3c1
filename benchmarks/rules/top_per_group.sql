-- The last offspring of each term.
SELECT DISTINCT ON (o._id) o._id, o._offspring_id FROM go_bp_offspring o ORDER BY o._id, o._offspring_id DESC;
