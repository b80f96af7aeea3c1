-- One museum with two sibling lists under each hall, which the generator joins as a UNION ALL.
SELECT museum.id, nested.hall_id, nested.painting_title, nested.statue_title
FROM museum LEFT JOIN (
  (SELECT hall.museum_id, hall.id AS hall_id, painting.title AS painting_title, (NULL :: text) AS statue_title FROM hall LEFT JOIN painting ON (painting.hall_id = hall.id))
  UNION ALL
  (SELECT hall.museum_id, hall.id AS hall_id, (NULL :: text) AS painting_title, statue.title AS statue_title FROM hall LEFT JOIN statue ON (statue.hall_id = hall.id))
) AS nested ON (nested.museum_id = museum.id)
WHERE (museum.slug = 'museum-412');
