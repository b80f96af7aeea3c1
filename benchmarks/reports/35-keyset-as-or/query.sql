-- A late page by a cursor of two columns.
SELECT inspections.id, inspections.updated_at, inspections.result FROM inspections
WHERE inspections.updated_at > '2024-03-01 10:00' OR inspections.updated_at = '2024-03-01 10:00' AND inspections.id > 200000 ORDER BY inspections.updated_at, inspections.id LIMIT 100;
