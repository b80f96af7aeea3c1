-- One lookup for each tank, which the foreign key allows.
SELECT l.* FROM tanks t CROSS JOIN LATERAL (SELECT id, tank_id, read_at, litres FROM tank_levels WHERE probe = 'main' AND tank_id = t.id ORDER BY read_at DESC, id DESC LIMIT 1) l ORDER BY l.tank_id;
