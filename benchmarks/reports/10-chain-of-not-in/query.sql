-- Old shipments that can be archived: none is disputed, and none lacks a matching ledger line.
SELECT "shipments"."id" FROM "shipments" WHERE "shipments"."closed_at" < '2024-01-01 12:00:00'
  AND "shipments"."id" NOT IN (SELECT "disputes"."shipment_id" FROM "disputes" WHERE "disputes"."shipment_id" IS NOT NULL)
  AND "shipments"."id" NOT IN (SELECT "shipments"."id" FROM "shipments" WHERE "shipments"."id" NOT IN (
    SELECT "ledger_lines"."shipment_id" FROM "ledger_lines" INNER JOIN "shipments" ON "shipments"."id" = "ledger_lines"."shipment_id" WHERE (ledger_lines.weight = shipments.weight)));
