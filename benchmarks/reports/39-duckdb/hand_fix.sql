-- A hash join for each equality.
SELECT s.id AS signup_id, m.customer_id FROM signups s LEFT JOIN (
  SELECT s.id, c.id AS customer_id FROM signups s JOIN customers c ON c.phone = s.phone
  UNION SELECT s.id, c.id FROM signups s JOIN customers c ON c.card = s.card) m USING (id);
