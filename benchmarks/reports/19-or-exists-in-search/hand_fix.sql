-- The subquery has its own branch.
SELECT count(*) AS count_1 FROM (SELECT id FROM record WHERE lower(species) = 'name-321' OR lower(site) = 'name-321'
  UNION SELECT r.id FROM record r JOIN birder b ON b.id = r.birder_id WHERE b.nickname = 'name-321') found;
