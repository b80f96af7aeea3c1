-- The latest level of each of a few tanks.
SELECT DISTINCT ON (tank_levels.tank_id) tank_levels.id, tank_levels.tank_id, tank_levels.read_at, tank_levels.litres FROM tank_levels
WHERE tank_levels.probe = 'main' ORDER BY tank_levels.tank_id ASC, tank_levels.read_at DESC, tank_levels.id DESC;
