-- The total and the page each read the table.
SELECT (SELECT count(*) FROM plants) AS total, count(_page) AS on_page, coalesce(json_agg(_page), '[]')::text AS body
FROM (SELECT * FROM plants ORDER BY code LIMIT 10) _page;
