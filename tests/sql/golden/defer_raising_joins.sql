-- case: a key that is a cast
-- fires: defer_raising_joins
SELECT p.id, c.name FROM person p JOIN label l ON l.person_id = p.id JOIN city c ON c.id = CAST(l.val AS int);
-- gives
SELECT p.id, c.name
FROM person AS p
JOIN label AS l ON l.person_id = p.id
JOIN city AS c ON c.id = CAST(l.val AS int);

-- case: another condition ties the relation
-- does not fire: defer_raising_joins
SELECT p.id FROM person p JOIN label l ON l.person_id = p.id JOIN city c ON c.id = CAST(l.val AS int) AND c.id = p.id;
