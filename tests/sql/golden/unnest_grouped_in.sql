-- case: IN over groups
-- fires: unnest_grouped_in
SELECT b.id FROM buyer b WHERE b.id IN (SELECT c.referrer_id FROM cart c GROUP BY c.referrer_id HAVING count(*) > 22);
-- gives
WITH tested_rows AS (
  SELECT DISTINCT tested.referrer_id
  FROM (
    SELECT c.referrer_id
    FROM cart AS c
    WHERE c.referrer_id IS NOT NULL
    GROUP BY c.referrer_id
    HAVING count(*) > 22
  ) AS tested
)
SELECT b.id
FROM buyer AS b
JOIN tested_rows ON tested_rows.referrer_id = b.id;

-- case: NOT IN
-- does not fire: unnest_grouped_in
SELECT b.id FROM buyer b WHERE b.id NOT IN (SELECT c.referrer_id FROM cart c GROUP BY c.referrer_id HAVING count(*) > 1);
