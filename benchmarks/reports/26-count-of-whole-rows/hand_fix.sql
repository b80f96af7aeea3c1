-- A plain count, which the index can answer.
SELECT count(*) FROM webhooks WHERE received_at > '2024-01-01 01:00:00';
