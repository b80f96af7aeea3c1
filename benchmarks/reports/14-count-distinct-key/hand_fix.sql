-- A plain count.
SELECT count(*) FROM borrower WHERE library_id = 'library-1' AND card IS NOT NULL;
