-- The orders are summed for each depot first.
SELECT coalesce(d.place->>'city', '') AS city, coalesce(d.place->>'region', '') AS region, coalesce(d.place->>'country', '') AS country, o.zone, sum(o.n)::bigint AS orders, sum(o.items)::bigint AS items,
  round(sum((d.place->>'lat')::numeric * o.n) / sum(o.n) FILTER (WHERE d.place->>'lat' IS NOT NULL), 4) AS lat,
  round(sum((d.place->>'lon')::numeric * o.n) / sum(o.n) FILTER (WHERE d.place->>'lon' IS NOT NULL), 4) AS lon
FROM (SELECT depot_id, zone, count(*) AS n, sum(items) AS items FROM orders WHERE placed_at >= '2024-01-01 06:00' GROUP BY 1, 2) o JOIN depots d ON d.id = o.depot_id
GROUP BY 1, 2, 3, 4 ORDER BY orders DESC, city, region, country, zone LIMIT 50;
