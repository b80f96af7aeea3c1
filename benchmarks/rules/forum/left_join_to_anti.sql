-- The members who have never posted.
SELECT m.id FROM member m LEFT JOIN post p ON p.author_id = m.id WHERE p.id IS NULL;
