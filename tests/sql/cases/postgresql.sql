-- NATURAL with no shared name is a product
SELECT * FROM city NATURAL LEFT JOIN big JOIN team t ON t.city_id = city.id;
-- ONLY leaves out the children
SELECT a.person_id, b.person_id, count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id JOIN ONLY base_log a ON a.person_id = t.id JOIN base_log b ON b.person_id = p.id GROUP BY 1, 2;
-- partitions and system columns
SELECT e.tableoid::regclass, p.ctid, count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id JOIN event e ON e.person_id = p.id GROUP BY 1, 2;
-- a self-join on ctid
SELECT count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id JOIN task u ON u.id = k.id AND u.ctid < k.ctid;
-- char, varchar and text are not transitive
SELECT a.v, b.t, c.c, count(*) FROM padded a JOIN padded c ON c.c = a.v JOIN padded b ON b.t = c.c GROUP BY 1, 2, 3;
-- USING across char, varchar and text
SELECT x, x || '|' FROM (SELECT c AS x FROM padded) a JOIN (SELECT v AS x FROM padded) b USING (x) LEFT JOIN (SELECT t AS x FROM padded) c USING (x);
-- equal values that are not identical
SELECT b.n::text, b.span::text, count(*) FROM padded a JOIN padded b ON b.n = a.n AND b.span = a.span JOIN person p ON p.id = a.id WHERE a.n::text = '1.0' GROUP BY 1, 2;
-- a collation that ignores case
SELECT a.k COLLATE "C", count(*) FROM folded a JOIN folded b ON b.k = a.k JOIN team t ON t.name = b.k WHERE b.k COLLATE "C" = 'red' GROUP BY 1;
-- a collation with its schema
SELECT p.name FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id ORDER BY p.name COLLATE pg_catalog."und-x-icu" LIMIT 5;
-- domains, enums and composites
SELECT y.id, max(y.m), count(y.p), sum(y.id) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id LEFT JOIN typed y ON y.id = p.id WHERE y.p IS NOT NULL OR p.id > 0 GROUP BY y.id;
-- a field of a composite
SELECT (y.p).a, count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id LEFT JOIN typed y ON y.id = p.id WHERE y.p IS NULL GROUP BY 1;
-- a primary key determines its table's columns
SELECT p.name, p.tags, (SELECT count(*) FROM city WHERE id < p.score), count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id GROUP BY (p.id, t.name) HAVING p.born IS NOT NULL ORDER BY p.born;
-- set-returning functions multiply rows after grouping
SELECT generate_series(1, t.id), count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id GROUP BY t.id;
-- a set-returning function can empty an EXISTS
SELECT p.id FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id WHERE EXISTS (SELECT unnest(q.tags) FROM person q WHERE q.id = p.id);
-- a set-returning function in ORDER BY multiplies rows
SELECT s.id FROM (SELECT p.id FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id ORDER BY generate_series(1, 2)) s JOIN city c ON c.id = s.id;
-- an empty select list
SELECT p.id FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id WHERE EXISTS (SELECT FROM city c JOIN team u ON u.city_id = c.id WHERE u.id = t.id);
-- functions in FROM
SELECT generate_series.generate_series, r.k, z.* FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id, generate_series(1, t.id), json_to_record(p.doc) AS r (k int), ROWS FROM (unnest(p.tags), generate_series(1, 2)) WITH ORDINALITY z (a, b, n);
-- a guard that can raise comes before the function that it guards
SELECT p.id, g FROM person p JOIN task k ON k.person_id = p.id AND p.score * k.hours <> 0, generate_series(1, 100 / (p.score * k.hours)) g;
-- a part of an ON that reads only the left side runs only for matches
SELECT p.id, k.id FROM person p LEFT JOIN task k ON k.person_id = p.id AND k.team_id < 9 AND 100 / p.score > k.hours LEFT JOIN team t ON t.id = p.team_id;
-- a division is not run on the rows that an outer join makes up and a later join drops
SELECT p.id FROM person p JOIN task k ON k.person_id = p.id AND k.hours > 4 LEFT JOIN team t ON t.id = p.team_id WHERE 10 / coalesce(t.id, 0) > 1;
-- a nullable view's cast is not computed for rows that the joins drop
SELECT p.id, sum(v.number), count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id LEFT JOIN parsed v ON v.person_id = p.id GROUP BY p.id;
-- rows as arguments
SELECT row_to_json(t)::text, to_jsonb(t.*), count(k.*), shout(p) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id GROUP BY 1, 2, 4;
-- a row beside a column of the same name
SELECT to_jsonb(c), s.c FROM (SELECT to_jsonb(c) AS c, c.id FROM city c JOIN team t ON t.city_id = c.id) s (c, id) JOIN city x ON x.id = s.id;
-- aggregates that are not built in
SELECT product(t.id), other.sum(t.id), pg_catalog.count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id;
-- an aggregate that is part of the grammar
SELECT DISTINCT length(JSON_ARRAYAGG(t.id)::text) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id;
-- SEARCH and CYCLE
WITH RECURSIVE r (a, b) AS (SELECT 1, 2 UNION ALL SELECT b, a FROM r) SEARCH DEPTH FIRST BY a, b SET o CYCLE a, b SET seen TO 'y' DEFAULT 'n' USING path, w AS (SELECT * FROM city) SELECT r.*, w.name FROM r JOIN w ON w.id = r.a JOIN team t ON t.city_id = w.id;
-- a column named with a schema that its table was not
SELECT public.person.id, unnest.unnest FROM person JOIN team ON public.team.id = team_id, unnest(tags);
-- ties are fetched
SELECT t.id FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id ORDER BY t.id FETCH FIRST 1 ROW WITH TIES;
-- ORDER BY a name that the engine made up
SELECT p.score::text, count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id GROUP BY p.score ORDER BY score DESC, count LIMIT 2;
-- the grammar's own functions
SELECT substring(p.name FROM t.id FOR 2), trim(both 'a' FROM p.name), position('n' IN p.name), overlay(p.name PLACING 'x' FROM t.id), make_interval(days => k.hours), p.born::timestamp AT TIME ZONE 'UTC', interval '1 2' day to hour, (p.born, p.born) OVERLAPS (date '1999-01-01', date '2001-01-01'), current_user, user FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id;
-- other operators
SELECT p.id FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id WHERE p.name ~~ 'a%' AND p.id OPERATOR(pg_catalog.=) k.person_id AND t.name !~* 'x' AND p.score NOTNULL AND t.name SIMILAR TO '%e%' AND k.id <> ALL ('{2}') AND p.tags && ARRAY['a', 'c'] AND k.id = ANY (SELECT id FROM task);
-- as written: an aggregate of an outer constant inside a subquery
SELECT x.* FROM (SELECT (SELECT sum(f.flag) FROM city c WHERE c.id = 1) AS s FROM open_flag f JOIN person p ON p.id = f.person_id) x JOIN city c ON c.id = x.s;
-- as written: a row that expands, around a subquery that is still rewritten
SELECT ROW(c.*)::text, s.n FROM city c JOIN (SELECT t.city_id, count(*) AS n FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id GROUP BY 1) s ON s.city_id = c.id;
-- as written: a function called as a column
WITH w AS (SELECT p.id FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id) SELECT p.shout FROM person p JOIN w ON w.id = p.id;
-- as written: a function that takes names from its arguments
SELECT x.f FROM (SELECT xmlforest(p.name, t.name)::text AS f, t.id FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id) x JOIN city c ON c.id = x.id;
-- as written: IN with a subquery on both sides
SELECT p.id FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id WHERE (SELECT min(id) FROM city) IN (SELECT length(ROW(c.*)::text) FROM city c);

-- a window cannot raise, so a test that holds one comes before a cast that can
SELECT count(*) FROM raw r JOIN city c ON c.id <= r.person_id
WHERE CAST(CASE WHEN c.id > 0 THEN r.val END AS int) > 0
  AND (r.person_id, c.id) NOT IN (
    SELECT w.person_id, d.id FROM (SELECT person_id, row_number() OVER (ORDER BY n) AS place FROM big) w, city d WHERE w.place = 4);
