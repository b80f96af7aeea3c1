-- Genes with no annotation, where each of the others has many.
SELECT count(*)
FROM genes g LEFT JOIN go_bp_all bp ON bp._id = g._id
WHERE bp._id IS NULL AND g._id < 20000;
