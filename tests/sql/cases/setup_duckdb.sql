CREATE TABLE folded (id int, k text COLLATE NOCASE);
INSERT INTO folded VALUES (1, 'red'), (1, 'RED'), (2, 'blue');
CREATE TABLE nested (id int, s struct(a int, b struct(c text)), l int[], x int);
INSERT INTO nested VALUES (1, {a: 1, b: {c: 'u'}}, [1, 2], 10), (2, {a: NULL, b: NULL}, [], 20), (2, NULL, NULL, 30);
CREATE VIEW staffed AS SELECT hours.id FROM team hours JOIN person p ON p.team_id = hours.id;
CREATE MACRO total(x) AS sum(x) + 0;
CREATE MACRO place() AS row_number() OVER ();
COPY task TO 'FOLDER/tasks.parquet';
COPY team TO 'FOLDER/teams.csv';
