-- The count reads the indexed column alone.
SELECT count(tapped_at) FROM taps WHERE tapped_at > '2024-01-03 12:00:00';
