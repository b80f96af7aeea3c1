-- Each parent is joined once.
SELECT b.id FROM "Berth" b JOIN "Marina" m ON m.id = b."marinaId" JOIN "Boat" o ON o.id = b."boatId"
WHERE m.licence BETWEEN 3100 AND 3104 AND ((o.name > 'boat-10000' AND m.licence = 3102) OR m.licence < 3102) ORDER BY b.id LIMIT 25;
