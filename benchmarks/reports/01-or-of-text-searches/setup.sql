CREATE TABLE payouts AS SELECT g AS id, timestamp '2024-01-01' + g * interval '1 minute' AS paid_at, g % 900 AS amount, ('vendor' || g / 300 || ' ltd')::tsvector AS payee_words FROM generate_series(1, 300000) g;
ALTER TABLE payouts ADD PRIMARY KEY (id), ALTER paid_at SET NOT NULL, ALTER amount SET NOT NULL, ALTER payee_words SET NOT NULL;
CREATE INDEX ON payouts (paid_at, id);
CREATE INDEX ON payouts USING gin (payee_words);
VACUUM ANALYZE;
