-- The CTE is inlined at both uses.
WITH "contracts_then" AS NOT MATERIALIZED (SELECT r.contract_id AS id, r.office_id, r.title, r.amount FROM contract_revisions r INNER JOIN contracts c ON c.id = r.contract_id
  WHERE r.valid_from <= '2024-01-03' AND r.valid_until > '2024-01-03')
SELECT "contracts_then".* FROM "contracts_then"
WHERE "contracts_then"."id" IN (SELECT "contracts_then"."id" FROM "contracts_then" WHERE "contracts_then"."office_id" IN (SELECT "postings"."office_id" FROM "postings" WHERE "postings"."clerk_id" = 7))
  AND "contracts_then"."id" IN (107, 207, 311, 4007, 52007, 80012);
