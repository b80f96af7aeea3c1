-- No sort of the long history.
SELECT d.id, arg_max_null(t.height, t.measured_at) AS height, arg_max_null(t.source, t.measured_at) AS source
FROM dockings d JOIN tides t ON d.docked_at >= t.measured_at GROUP BY d.id;
