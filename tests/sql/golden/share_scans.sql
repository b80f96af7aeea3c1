-- case: two filters that no index serves
-- fires: share_scans
SELECT a.id FROM task a JOIN task b ON b.id >= a.id WHERE a.state = 'open' AND b.state = 'done';
-- gives
WITH wanted_a AS (
  SELECT a_2.id, a_2.state
  FROM task AS a_2
  WHERE a_2.state = 'open' OR a_2.state = 'done'
)
SELECT a.id
FROM wanted_a AS a
JOIN wanted_a AS b ON b.id >= a.id
WHERE a.state = 'open'
  AND b.state = 'done';

-- case: an index serves one
-- does not fire: share_scans
SELECT a.id FROM task a JOIN task b ON b.id >= a.id WHERE a.state = 'open' AND b.person_id = 1;
