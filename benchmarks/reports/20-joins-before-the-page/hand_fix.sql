-- The page is chosen before the joins.
WITH page AS (SELECT a.* FROM allocation a JOIN holder h ON h.id = a.holder_id WHERE h.handle = 'holder-7' ORDER BY a.id DESC LIMIT 100)
SELECT v.reference, b.period, f.name AS fund, a.position
FROM page a JOIN voucher v ON v.id = a.voucher_id JOIN day_book b ON b.id = v.day_book_id JOIN fund f ON f.id = a.fund_id ORDER BY a.id DESC;
