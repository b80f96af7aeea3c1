CREATE TABLE tides AS SELECT TIMESTAMP '2024-01-01' + to_minutes(g * 7919 % 400009) AS measured_at, g % 613 AS height, 'reported by gauge ' || g % 50 AS source FROM generate_series(1, 400000) t(g);
ALTER TABLE tides ADD PRIMARY KEY (measured_at);
CREATE TABLE dockings AS SELECT g AS id, TIMESTAMP '2024-01-01' + to_seconds(g * 300) AS docked_at FROM generate_series(1, 100) t(g);
ALTER TABLE dockings ADD PRIMARY KEY (id);
ANALYZE;
