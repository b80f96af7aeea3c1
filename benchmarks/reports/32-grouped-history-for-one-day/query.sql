-- One day's takings by the first method of payment, from a report that groups every payment ever made.
SELECT "report"."method", COUNT(*), SUM("report"."cents") FROM (
  WITH first_tender AS (SELECT l.id AS line_id, (array_agg(t.method ORDER BY t.id))[1] AS method FROM tab_line l JOIN tab_tender t ON t.tab_id = l.tab_id GROUP BY l.id)
  SELECT l.id, b.opened_at, l.cents, f.method FROM tab_line l INNER JOIN tab b ON b.id = l.tab_id LEFT JOIN first_tender f ON f.line_id = l.id) AS "report"
WHERE (("report"."opened_at" >= '2024-11-01') AND ("report"."opened_at" < '2024-11-02')) GROUP BY "report"."method" ORDER BY "report"."method";
