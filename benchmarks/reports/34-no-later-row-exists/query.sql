-- The latest stable firmware of some devices, as the build that no other follows.
SELECT f.id, f.device_id, f.built_at FROM firmware f WHERE f.device_id IN (14, 58, 93) AND f.track = 'stable' AND NOT f.withdrawn
  AND NOT EXISTS (SELECT 1 FROM firmware later WHERE later.device_id = f.device_id AND later.track = 'stable' AND NOT later.withdrawn AND later.built_at > f.built_at);
