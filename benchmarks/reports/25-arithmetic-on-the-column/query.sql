-- Use in the quarter hours that lie wholly within one early day.
SELECT m.building_id, sum(s.watt_hours) AS watt_hours FROM meter_slots s JOIN meters m ON m.id = s.meter_id
WHERE s.starts_at >= '2024-01-02 00:00+00'::timestamptz AND s.starts_at + '15 minutes'::interval <= '2024-01-03 00:00+00'::timestamptz GROUP BY m.building_id;
