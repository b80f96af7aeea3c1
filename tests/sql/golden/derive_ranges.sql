-- case: a day
-- fires: derive_ranges
SELECT c.id FROM cart c WHERE c.placed_at::date = '2024-01-05';
-- gives
SELECT c.id
FROM cart AS c
WHERE c.placed_at::date = '2024-01-05'
  AND c.placed_at >= CAST('2024-01-05' AS date) - CAST('1 days' AS interval)
  AND c.placed_at <= CAST('2024-01-05' AS date) + CAST('2 days' AS interval);

-- case: months
-- fires: derive_ranges
SELECT c.id FROM cart c WHERE date_trunc('month', c.placed_at) BETWEEN '2023-12-01' AND '2024-01-01';
-- gives
SELECT c.id
FROM cart AS c
WHERE date_trunc('month', c.placed_at) BETWEEN '2023-12-01' AND '2024-01-01'
  AND c.placed_at >= CAST('2023-12-01' AS timestamp with time zone) - CAST('1 days' AS interval)
  AND c.placed_at <= CAST('2024-01-01' AS timestamp with time zone) + CAST('32 days' AS interval);

-- case: a year
-- fires: derive_ranges
SELECT c.id FROM cart c WHERE extract(year FROM c.placed_at) = 2024;
-- gives
SELECT c.id
FROM cart AS c
WHERE extract(year FROM c.placed_at) = 2024
  AND c.placed_at >= CAST('2024-01-01' AS date) - CAST('1 days' AS interval)
  AND c.placed_at <= CAST('2024-01-01' AS date) + CAST('367 days' AS interval);

-- case: no index
-- does not fire: derive_ranges
SELECT c.id FROM cart c WHERE c.shipped_at::date = '2024-02-05';

-- case: an inequality
-- does not fire: derive_ranges
SELECT c.id FROM cart c WHERE c.placed_at::date <> '2024-01-05';
