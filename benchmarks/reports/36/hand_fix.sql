-- The few withdrawn tracks are excluded instead, which the foreign key allows.
SELECT e.playlist_id, count(*) AS playable FROM playlist_tracks e
WHERE e.playlist_id BETWEEN 20 AND 69 AND NOT EXISTS (SELECT 1 FROM tracks t WHERE t.id = e.track_id AND t.withdrawn) GROUP BY e.playlist_id;
