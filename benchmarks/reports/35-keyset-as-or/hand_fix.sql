-- A row comparison, which the index can seek.
SELECT id, updated_at, result FROM inspections WHERE (updated_at, id) > ('2024-03-01 10:00', 200000) ORDER BY updated_at, id LIMIT 100;
