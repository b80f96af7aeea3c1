-- The busiest flows from a depot's city to a zone.
SELECT coalesce(d.place->>'city', '') AS city, coalesce(d.place->>'region', '') AS region, coalesce(d.place->>'country', '') AS country, o.zone, count(*) AS orders, sum(o.items) AS items, round(avg((d.place->>'lat')::numeric), 4) AS lat, round(avg((d.place->>'lon')::numeric), 4) AS lon
FROM orders o JOIN depots d ON d.id = o.depot_id WHERE o.placed_at >= '2024-01-01 06:00'
GROUP BY 1, 2, 3, 4 ORDER BY orders DESC, city, region, country, zone LIMIT 50;
