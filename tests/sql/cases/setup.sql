-- For both engines. Person 4 has a score of zero and no team, and the row of `raw` that is no number has no person.
CREATE TABLE city (id int, name text);
INSERT INTO city VALUES (1, 'Arden'), (2, 'brill'), (3, 'Corve'), (4, NULL);
CREATE TABLE team (id int, name text, city_id int, budget numeric(8, 2));
INSERT INTO team VALUES (1, 'red', 1, 10.5), (2, 'Blue', 2, 20), (3, 'green', NULL, NULL), (4, 'idle', 1, 5), (NULL, 'ghost', 2, 1);
CREATE TABLE person (id int PRIMARY KEY, name text, team_id int, score int, tags text[], doc json, born date);
INSERT INTO person VALUES (1, 'ann', 1, 10, ARRAY['a', 'b'], '{"k": 1, "l": [5, 6]}', '2000-01-31'),
  (2, 'Bob', 1, NULL, ARRAY['b'], '{"k": 2, "l": []}', '1990-06-15'), (3, 'cy', 2, 30, NULL, '{"k": 1, "l": [7]}', NULL),
  (4, 'Dee', NULL, 0, NULL, NULL, '2004-02-29'), (5, 'ann', 3, 10, ARRAY['c', NULL], '{"l": [1]}', '1985-12-01');
CREATE TABLE task (id int, person_id int, team_id int, hours int, state text);
INSERT INTO task VALUES (1, 1, 1, 5, 'open'), (1, 1, 1, 5, 'open'), (2, 1, 2, 8, 'done'), (3, 2, 1, NULL, 'open'),
  (4, 3, 2, 2, NULL), (5, NULL, 3, 1, 'done'), (6, 8, NULL, 0, 'open'), (7, 5, 3, 3, 'done'), (8, 4, 9, 1, 'open');
CREATE INDEX task_person ON task (person_id);
CREATE TABLE nothing (id int, person_id int);
CREATE TABLE raw (person_id int, val text);
INSERT INTO raw VALUES (1, '1'), (9, 'ten'), (3, '3'), (3, '3');
CREATE TABLE label (person_id int, val text);
INSERT INTO label VALUES (1, '1'), (3, '3');
CREATE TABLE big (person_id int, n bigint, i int);
INSERT INTO big VALUES (1, 1, 2147483647), (1, 2, 2147483647), (3, 2, 2147483647), (9, 9223372036854775807, 1);
CREATE TABLE small (id smallint, v varchar(8));
INSERT INTO small VALUES (1, 'red'), (2, 'Blue'), (7, 'red '), (NULL, NULL);
CREATE TABLE wide (id numeric(6, 1), v text);
INSERT INTO wide VALUES (1, 'red'), (2.5, 'Blue'), (7, 'x');
CREATE VIEW person_team AS SELECT p.id, p.name, t.name AS team, t.city_id FROM person p JOIN team t ON t.id = p.team_id;
CREATE VIEW open_flag AS SELECT k.person_id, 1 AS flag, coalesce(k.hours, 0) AS hours FROM task k WHERE k.state = 'open';
CREATE VIEW parsed AS SELECT person_id, CAST(val AS int) AS number FROM raw;
