-- The number of hits for a search box that matches two columns or the owner's nickname.
SELECT count(*) AS count_1 FROM (SELECT record.id AS record_id, record.species AS record_species, record.site AS record_site, record.seen_at AS record_seen_at FROM record
  WHERE lower(record.species) = 'name-321' OR lower(record.site) = 'name-321' OR (EXISTS (SELECT 1 FROM birder WHERE birder.id = record.birder_id AND birder.nickname = 'name-321'))) AS anon_1;
