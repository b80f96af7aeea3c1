-- Each branch starts from the museum. Only the first keeps a museum that has no hall.
SELECT m.id, h.id AS hall_id, p.title AS painting_title, NULL::text AS statue_title
FROM museum m LEFT JOIN hall h ON h.museum_id = m.id LEFT JOIN painting p ON p.hall_id = h.id WHERE m.slug = 'museum-412'
UNION ALL
SELECT m.id, h.id, NULL, s.title FROM museum m JOIN hall h ON h.museum_id = m.id LEFT JOIN statue s ON s.hall_id = h.id WHERE m.slug = 'museum-412';
