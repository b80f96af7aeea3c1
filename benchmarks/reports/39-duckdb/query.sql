-- Each signup with the customers who share its phone or its card.
SELECT s.id AS signup_id, c.id AS customer_id FROM signups s LEFT JOIN customers c ON c.phone = s.phone OR c.card = s.card;
