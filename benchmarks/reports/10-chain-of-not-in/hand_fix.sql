-- Each guard is checked for the old shipments alone.
SELECT s.id FROM shipments s WHERE s.closed_at < '2024-01-01 12:00:00'
  AND NOT EXISTS (SELECT 1 FROM disputes d WHERE d.shipment_id = s.id)
  AND EXISTS (SELECT 1 FROM ledger_lines l WHERE l.shipment_id = s.id AND l.weight = s.weight);
