-- The first page of a busy holder's allocations, in a direction that a parameter chooses.
SELECT v.reference, b.period, f.name AS fund, a.position
FROM allocation a JOIN holder h ON (h.id = a.holder_id) JOIN voucher v ON (v.id = a.voucher_id) JOIN day_book b ON (b.id = v.day_book_id) JOIN fund f ON (f.id = a.fund_id)
WHERE h.handle = 'holder-7'
ORDER BY CASE WHEN lower('desc') = 'desc' THEN a.id END DESC, CASE WHEN lower('desc') <> 'desc' THEN a.id END ASC LIMIT 100 OFFSET 0;
