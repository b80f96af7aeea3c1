-- Each arm joins on both keys.
SELECT count(*) AS pairs FROM (
  SELECT 1 FROM rentals earlier JOIN rentals later ON later.model_id = earlier.model_id AND later.day = earlier.day
  UNION ALL SELECT 1 FROM rentals earlier JOIN rentals later ON later.model_id = earlier.model_id AND later.day = earlier.day + 7);
