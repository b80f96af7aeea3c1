-- FROM first
FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id SELECT DISTINCT p.id, t.name WHERE k.hours > 1;
-- FROM alone
FROM team t, city c JOIN (FROM task) k ON k.id = c.id WHERE c.id = t.city_id;
-- FROM alone, ending with its join
FROM team t JOIN city c ON c.id = t.city_id;
-- lambdas, whose parameters hide columns
SELECT list_transform(n.l, lambda x: x + hours), list_filter(n.l, lambda v, i: v > t.id), [x * 2 FOR x IN n.l IF x <= p.id], x FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id JOIN nested n ON n.id = p.id;
-- struct fields
SELECT s.a, n.s.b.c, s['a'] AS same, {v: t.id, 'w': p.id} AS made, count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id JOIN nested n ON n.s.a = p.id GROUP BY ALL;
-- methods
SELECT p.name.upper(), state.length() FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id WHERE t.name.lower() = 'red';
-- a star with options
SELECT * EXCLUDE (p.id, doc, tags) REPLACE (hours + 1 AS hours) RENAME (born AS birth), t.* EXCLUDE (name) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id;
-- GROUP BY ALL groups by a subquery's constant
SELECT c, count(*) FROM (SELECT 2 AS c, id FROM nothing) s JOIN team t ON t.id = s.id JOIN city y ON y.id = t.city_id GROUP BY ALL;
-- ORDER BY ALL
SELECT t.name, k.hours FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id ORDER BY ALL LIMIT 3;
-- aliases in other clauses
SELECT k.hours + t.id AS h, h * 2 AS twice, count(*) AS n FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id WHERE h > 3 GROUP BY h HAVING n > 0 ORDER BY twice + 1;
-- QUALIFY counts duplicates
SELECT DISTINCT p.id FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id QUALIFY count(*) OVER (PARTITION BY p.id) > 2;
-- a macro that aggregates
SELECT total(t.id), count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id;
-- a macro that numbers rows
SELECT DISTINCT place() FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id;
-- semi and anti joins
SELECT t.id, count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id SEMI JOIN city c ON c.id = t.city_id ANTI JOIN big b USING (person_id) GROUP BY 1;
-- files
SELECT tasks.hours, t.name, count(*) FROM 'FOLDER/tasks.parquet' JOIN read_csv('FOLDER/teams.csv', header = true) t ON t.id = tasks.team_id JOIN read_parquet(['FOLDER/tasks.parquet']) u ON u.id = tasks.id GROUP BY ALL;
-- rowid
SELECT count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id JOIN task u ON u.id = k.id AND u.rowid < k.rowid;
-- a collation that ignores case
SELECT hex(a.k), count(*) FROM folded a JOIN folded b ON b.k = a.k JOIN team t ON t.name = b.k GROUP BY 1;
-- comparing a text with a number casts the text, so the filter is not copied
SELECT l.val FROM label l JOIN raw r ON r.val = l.val JOIN person p ON p.id = r.person_id WHERE l.val IN (1, 3);
-- a view's alias that is also a column's name
SELECT v.id, (SELECT max(a.id) FROM task a, task u WHERE a.id = v.id AND u.id = a.id) AS m FROM staffed v JOIN city c ON c.id = v.id;
-- aggregates whose arguments sqlglot would rearrange
SELECT arg_max(p.id, p.id), max(hours, 2), quantile_cont(hours, 0.5), string_agg(DISTINCT t.name[1:0], '') FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id;
-- unnest in a select list
SELECT unnest(p.tags), count(*) FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id GROUP BY p.tags;
-- an arrow as a whole condition
SELECT p.id FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id WHERE p.doc ->> 'k' = '1';
-- as written: an alias before its table
SELECT s.id FROM (SELECT x.id FROM x: city JOIN y: team ON y.city_id = x.id) s JOIN city c ON c.id = s.id;
-- as written: the row of a subquery whose outputs have no names
SELECT x.j FROM (SELECT to_json(s) AS j FROM (SELECT person_id, sum(hours) FROM task GROUP BY 1) s) x, city c;
-- as written: COLUMNS
SELECT * FROM (SELECT min(COLUMNS('hours|score')), count(*) AS n FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id) s JOIN city c ON c.id < s.n;
-- as written: ASOF, around a subquery that is still rewritten
SELECT c.id, s.n FROM city c ASOF JOIN (SELECT t.id, count(*) AS n FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id GROUP BY 1) s ON c.id >= s.id;
-- as written: a struct that takes names from its arguments
SELECT s.j FROM (SELECT to_json(struct_pack(k.hours, t.id)) AS j, p.id FROM person p JOIN team t ON t.id = p.team_id JOIN task k ON k.person_id = p.id) s JOIN city c ON c.id = s.id;
-- a view of a file that has no alias is opened
SELECT t.name, count(*) FROM filed f JOIN team t ON t.id = f.team_id JOIN person p ON p.id = f.person_id GROUP BY ALL;

-- a LIMIT survives an outer join whose right side is filtered to nothing
SELECT k.id FROM task k LEFT JOIN label l ON l.person_id <= k.person_id AND l.person_id > 99, (SELECT 1 AS id) one
WHERE coalesce(l.person_id, 1) = one.id ORDER BY 1 LIMIT 3;
