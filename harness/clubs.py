"""The small database on which the hooks are tested and timed."""

SCHEMA = """
CREATE TABLE clubs (id int PRIMARY KEY, slug text);
CREATE TABLE members (id int PRIMARY KEY, club_id int, name text);
CREATE TABLE visits (id int PRIMARY KEY, member_id int, minutes int);
INSERT INTO clubs SELECT i, 'club-' || i FROM generate_series(1, 5) AS s(i);
INSERT INTO members SELECT i, 1 + i % 5, 'member-' || i FROM generate_series(1, 20) AS s(i);
INSERT INTO visits SELECT i, 1 + i % 20, i FROM generate_series(1, 60) AS s(i);
"""
TABLES = ("clubs", "members", "visits")
FORCING = {"join_collapse_limit": "1", "enable_nestloop": "off", "enable_mergejoin": "off"}
QUERY = """SELECT c.slug, m.name, v.minutes AS {label}
FROM clubs c
JOIN members m ON m.club_id = c.id
JOIN visits v ON v.member_id = m.id
WHERE c.slug = {slug} AND v.minutes < {minutes} AND m.name <> 'nobody'
ORDER BY v.id"""
