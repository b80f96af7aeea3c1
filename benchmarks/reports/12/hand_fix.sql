-- The link table is read once and grouped.
SELECT coalesce(json_agg(json_build_object('name', b.name, 'billings', coalesce(l.billings, '[]')) ORDER BY b.id), '[]') AS root
FROM band b LEFT JOIN (SELECT l.band_id, json_agg(json_build_object('gig', json_build_object('town', g.town)) ORDER BY l.id) AS billings
  FROM billing l JOIN gig g ON g.id = l.gig_id WHERE l.gig_id > 19700 GROUP BY l.band_id) l ON l.band_id = b.id;
