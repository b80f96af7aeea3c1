-- The first payment is looked up for that day's tabs.
SELECT f.method, count(*), sum(l.cents) FROM tab_line l JOIN tab b ON b.id = l.tab_id
LEFT JOIN LATERAL (SELECT method FROM tab_tender t WHERE t.tab_id = b.id ORDER BY t.id LIMIT 1) f ON true
WHERE b.opened_at >= '2024-11-01' AND b.opened_at < '2024-11-02' GROUP BY f.method ORDER BY f.method;
