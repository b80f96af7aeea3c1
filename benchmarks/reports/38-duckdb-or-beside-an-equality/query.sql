-- Pairs of rentals of one model, on the same day or a week apart.
SELECT count(*) AS pairs FROM rentals earlier JOIN rentals later ON later.model_id = earlier.model_id AND (later.day = earlier.day OR later.day = earlier.day + 7);
