-- The number of playable tracks in some playlists, where few tracks are withdrawn.
SELECT e.playlist_id, count(*) AS playable FROM playlist_tracks e
WHERE e.playlist_id BETWEEN 20 AND 69 AND EXISTS (SELECT 1 FROM tracks t WHERE t.id = e.track_id AND NOT t.withdrawn) GROUP BY e.playlist_id;
