-- DISTINCT removes the duplicates.
SELECT species, count(*) AS harbours FROM (SELECT DISTINCT species, harbour FROM catches) GROUP BY species;
