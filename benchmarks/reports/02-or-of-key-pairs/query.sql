-- Four settings, from every layer that one layer is built on.
WITH RECURSIVE lineage(layer_id) AS (VALUES (100) UNION ALL SELECT l.base_id FROM layers l, lineage n WHERE n.layer_id = l.id)
SELECT layer_id, section, name, setting FROM layer_settings
WHERE layer_id IN (SELECT layer_id FROM lineage)
  AND ((section = 'theme' AND name = 'k20') OR (section = 'quota' AND name = 'k41') OR (section = 'locale' AND name = 'k62') OR (section = 'alert' AND name = 'k83'));
