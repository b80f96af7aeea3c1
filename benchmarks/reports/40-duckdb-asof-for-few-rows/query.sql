-- The tide at each of a few dockings.
SELECT d.id, t.height, t.source FROM dockings d ASOF JOIN tides t ON d.docked_at >= t.measured_at;
