-- The number of harbours for each species, with duplicates removed by numbering the rows.
WITH numbered AS (SELECT species, ROW_NUMBER() OVER (PARTITION BY species, harbour) AS position FROM catches)
SELECT species, COUNT(*) AS harbours FROM numbered WHERE position <= 1 GROUP BY species;
