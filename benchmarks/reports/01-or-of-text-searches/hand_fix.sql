-- A branch for each search.
SELECT id AS payouts_id, paid_at AS payouts_paid_at, amount AS payouts_amount FROM (
  SELECT id, paid_at, amount FROM payouts WHERE payee_words @@ to_tsquery('simple', 'vendor12')
  UNION SELECT id, paid_at, amount FROM payouts WHERE payee_words @@ to_tsquery('simple', 'vendor17')
  UNION SELECT id, paid_at, amount FROM payouts WHERE payee_words @@ to_tsquery('simple', 'vendor23')
  UNION SELECT id, paid_at, amount FROM payouts WHERE payee_words @@ to_tsquery('simple', 'vendor31')
  UNION SELECT id, paid_at, amount FROM payouts WHERE payee_words @@ to_tsquery('simple', 'vendor38')
  UNION SELECT id, paid_at, amount FROM payouts WHERE payee_words @@ to_tsquery('simple', 'vendor44')) found
ORDER BY paid_at DESC, id DESC LIMIT 20;
