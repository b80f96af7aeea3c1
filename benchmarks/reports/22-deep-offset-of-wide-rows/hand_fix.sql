-- The offset is counted in the index, and only the page is fetched.
SELECT p.* FROM permits p JOIN (SELECT id FROM permits ORDER BY id LIMIT 50 OFFSET 330000) page USING (id) ORDER BY p.id;
