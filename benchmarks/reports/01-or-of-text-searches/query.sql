-- The newest payouts to any of six payees, all of whom were last paid long ago.
SELECT payouts.id AS payouts_id, payouts.paid_at AS payouts_paid_at, payouts.amount AS payouts_amount
FROM payouts
WHERE (payouts.payee_words @@ to_tsquery('simple', 'vendor12'))
  OR (payouts.payee_words @@ to_tsquery('simple', 'vendor17'))
  OR (payouts.payee_words @@ to_tsquery('simple', 'vendor23'))
  OR (payouts.payee_words @@ to_tsquery('simple', 'vendor31'))
  OR (payouts.payee_words @@ to_tsquery('simple', 'vendor38'))
  OR (payouts.payee_words @@ to_tsquery('simple', 'vendor44'))
ORDER BY payouts.paid_at DESC, payouts.id DESC LIMIT 20;
