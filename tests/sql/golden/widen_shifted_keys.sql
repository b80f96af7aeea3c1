-- case: an integer is widened
-- fires: widen_shifted_keys
SELECT p.id FROM person p JOIN city c ON c.id = p.id + 1;
-- gives
SELECT p.id
FROM person AS p
JOIN city AS c ON c.id = CAST(p.id AS bigint) + 1;

-- case: a bigint is guarded
-- fires: widen_shifted_keys
SELECT c.id FROM big b JOIN city c ON c.id = b.n + 1 WHERE b.person_id < 9;
-- gives
SELECT c.id
FROM big AS b
JOIN city AS c ON c.id = CASE WHEN (b.n <= 9223372036854775806) THEN (b.n + 1) END
WHERE b.person_id < 9;

-- case: a product
-- does not fire: widen_shifted_keys
SELECT p.id FROM person p JOIN city c ON c.id = p.id * 2;
