-- The first row of each device, as build times are unique.
SELECT DISTINCT ON (device_id) id, device_id, built_at FROM firmware
WHERE device_id IN (14, 58, 93) AND track = 'stable' AND NOT withdrawn ORDER BY device_id, built_at DESC;
