-- The batch is chosen before any lookup.
SELECT edition.id, edition.title, language.name AS language, licence.name AS licence, publisher.name AS publisher, genre.name AS genre, format.name AS format, country.name AS country, series.name AS series, shelf.name AS shelf, audience.name AS audience
FROM (SELECT * FROM edition WHERE id IN (SELECT edition_id FROM export_item WHERE batch = 12)) edition
LEFT JOIN language ON language.id = edition.language_id
LEFT JOIN licence ON licence.id = edition.licence_id
LEFT JOIN publisher ON publisher.id = edition.publisher_id
LEFT JOIN genre ON genre.id = edition.genre_id
LEFT JOIN format ON format.id = edition.format_id
LEFT JOIN country ON country.id = edition.country_id
LEFT JOIN series ON series.id = edition.series_id
LEFT JOIN shelf ON shelf.id = edition.shelf_id
LEFT JOIN audience ON audience.id = edition.audience_id;
