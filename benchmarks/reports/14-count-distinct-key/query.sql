-- A count of distinct primary keys, with no join that could repeat one.
select count(distinct b1_0.id) from borrower b1_0 where b1_0.library_id='library-1' and b1_0.card is not null;
