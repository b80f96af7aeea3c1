-- The values as integers.
SELECT r.id, r.title, c.name FROM recipes r JOIN cooks c ON c.id = r.cook_id WHERE r.id IN (271828, 31415, 141421, 173205, 223606, 244948, 264575, 316227);
