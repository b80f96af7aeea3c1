-- The first page of a union.
SELECT p._id, p.pubmed_id FROM pubmed p UNION SELECT a._id, a.accession FROM accessions a ORDER BY 1, 2 LIMIT 20;
