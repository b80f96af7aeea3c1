"""The facts that rewrites rest on are given only where they hold."""

import secrets
from contextlib import closing

import duckdb
import psycopg
import pytest

from joinwise.core.errors import Unsupported
from joinwise.engines import open_engine
from joinwise.engines.duck import Duck
from joinwise.sql.analysis import vet

SCHEMA = """
CREATE TABLE keyed (id int PRIMARY KEY, b varchar(3), a int, extra int);
CREATE UNIQUE INDEX ON keyed (b, a) INCLUDE (extra);
CREATE TABLE child (id int REFERENCES keyed);
CREATE TYPE pair AS (a int, b int);
CREATE TABLE loose (id int UNIQUE DEFERRABLE, a int, t text, p pair NOT NULL, late int REFERENCES keyed DEFERRABLE);
CREATE UNIQUE INDEX ON loose (a) WHERE a > 0;
CREATE UNIQUE INDEX ON loose (a, lower(t));
CREATE UNIQUE INDEX ON loose (t COLLATE "POSIX");
CREATE UNIQUE INDEX ON loose (t text_pattern_ops);
CREATE UNIQUE INDEX ON loose (t bpchar_ops);
ALTER TABLE loose ADD FOREIGN KEY (a) REFERENCES keyed NOT VALID;
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE heir () INHERITS (parent);
CREATE TABLE grandheir () INHERITS (heir);
INSERT INTO grandheir SELECT generate_series(1, 20);
CREATE TABLE of_parent (id int REFERENCES parent);
CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE part PARTITION OF parted FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE of_parted (id int REFERENCES parted);
CREATE TABLE hidden (id int UNIQUE);
CREATE TABLE guarded (id int UNIQUE);
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE TABLE of_unseen (a int REFERENCES hidden (id), b int REFERENCES guarded (id));
GRANT SELECT ON guarded, of_unseen TO PUBLIC;
CREATE FOREIGN DATA WRAPPER nowhere;
CREATE SERVER far FOREIGN DATA WRAPPER nowhere;
CREATE TABLE mixed (id int NOT NULL) PARTITION BY LIST (id);
CREATE FOREIGN TABLE remote PARTITION OF mixed DEFAULT SERVER far;
CREATE FUNCTION procedural(int, int) RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN 1; END';
CREATE OPERATOR ### (function = procedural, leftarg = int, rightarg = int);
CREATE FUNCTION calling() RETURNS int LANGUAGE sql STABLE AS 'SELECT 1 ### 2';
CREATE FUNCTION reading() RETURNS bigint LANGUAGE sql STABLE RETURN (SELECT count(*) FROM keyed);
CREATE FUNCTION plain(n int) RETURNS int LANGUAGE sql IMMUTABLE RETURN abs(n);
CREATE DOMAIN checked AS int CHECK (procedural(VALUE, 1) = 1);
CREATE FUNCTION plain(pair) RETURNS int LANGUAGE sql VOLATILE RETURN random();
CREATE CAST (pair AS int) WITH FUNCTION plain(pair) AS IMPLICIT;
CREATE VIEW shaky AS SELECT plain(p) FROM loose;
ANALYZE grandheir;
"""
TRUSTED = {
    "keyed": ["not null public.keyed (id)", "unique public.keyed (a, b)", "unique public.keyed (id)"],
    "child": ["foreign key public.child (id) references public.keyed (id)"],
    "parted": ["not null public.parted (id)", "unique public.parted (id)"],
    "of_parted": ["foreign key public.of_parted (id) references public.parted (id)"],
    **{name: [] for name in ("loose", "parent", "of_parent", "mixed", "remote")},
}


@pytest.fixture(scope="module")
def url(new_postgres_database):
    return new_postgres_database(SCHEMA)


@pytest.fixture(scope="module")
def engine(url):
    with closing(open_engine(url)) as engine:
        yield engine


@pytest.fixture
def with_extension(new_postgres_database, url):
    def open_database(name, script):
        with psycopg.connect(url) as connection:
            if not connection.execute("SELECT FROM pg_available_extensions WHERE name = %s", [name]).rowcount:
                pytest.skip(f"needs a server with the extension {name}")
        return closing(open_engine(new_postgres_database(f"CREATE EXTENSION {name} CASCADE; {script}")))

    return open_database


def constraints(engine, name):
    return sorted(each.text for each in engine.tables([name])[name].constraints)


def test_only_constraints_that_always_hold_are_listed(engine):
    assert {name: constraints(engine, name) for name in TRUSTED} == TRUSTED


def test_a_foreign_key_is_listed_only_for_a_role_that_sees_all_of_its_parent(engine, url):
    role = f"role_{secrets.token_hex(4)}"
    with psycopg.connect(url) as connection:
        connection.execute(f"CREATE ROLE {role}")
    with closing(open_engine(f"{url}?options=-crole%3D{role}")) as restricted:
        assert (len(constraints(engine, "of_unseen")), constraints(restricted, "of_unseen")) == (2, [])


def test_constraints_that_only_later_releases_can_leave_unchecked(new_postgres_database):
    try:
        url = new_postgres_database("""CREATE TABLE a (id int UNIQUE);
            CREATE TABLE b (id int REFERENCES a (id) NOT ENFORCED); ALTER TABLE b ADD NOT NULL id NOT VALID""")
    except psycopg.errors.SyntaxError:
        pytest.skip("needs PostgreSQL 18")
    with closing(open_engine(url)) as engine:
        assert constraints(engine, "b") == []


def test_inheritance_and_foreign_tables(engine):
    tables = engine.tables(["parent", "parted", "mixed", "remote"])
    parent = tables["parent"]
    assert (parent.rows, parent.indexes) == (20, ((("id",), False, False),))
    assert [name for name, table in tables.items() if table.has_children] == ["parent"]
    assert [name for name, table in tables.items() if table.can_be_sampled] == ["parent", "parted"]


def test_functions_that_keep_plans(engine):
    found = engine.functions(["procedural", "###", "calling", "reading", "::checked", "plain", "lower"])
    assert [name for name, function in found.items() if not function.caches_plans] == ["plain", "lower"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT plain(p) FROM loose",
        "SELECT plain((1, 2))",
        "SELECT p::int FROM loose; -- the end",
        "SELECT abs(p) FROM loose",
        "SELECT s.plain FROM (SELECT 1, 2) s",
        "SELECT 1 FROM keyed WHERE EXISTS (SELECT FROM shaky)",
    ],
)
def test_a_volatile_overload_that_is_reached_is_refused(engine, sql):
    with pytest.raises(Unsupported, match="volatile"):
        vet(engine, sql)


def test_a_volatile_overload_that_is_not_reached_is_no_obstacle(engine):
    assert len(vet(engine, "SELECT plain(a), t::int, p FROM loose;")) == 3


def test_postgis(with_extension):
    script = "CREATE TABLE zones (geometry geometry, geog geography, topo topology.topogeometry)"
    with with_extension("postgis_topology", script) as engine:
        for output in ("z.geometry", "geog::geometry", "ST_Collect(geometry)", "ST_MakeLine(geometry)"):
            assert vet(engine, f"SELECT ST_SRID({output}) FROM zones z")
        for output in ("topo::geometry", "ST_Area(topo)", "ST_GeneratePoints(geometry, 3)"):
            with pytest.raises(Unsupported, match="volatile"):
                vet(engine, f"SELECT {output} FROM zones")


def test_columns_under_an_approximate_index(with_extension):
    script = """CREATE TABLE item (a vector(2), b vector(2), c vector(2), p point, id int) PARTITION BY LIST (id);
        CREATE TABLE rest PARTITION OF item DEFAULT;
        CREATE INDEX ON rest USING hnsw (a vector_l2_ops); CREATE INDEX ON item USING gist (p);
        CREATE INDEX ON item (c);
        CREATE INDEX ON item USING ivfflat ((b::halfvec(2)) halfvec_l2_ops)"""
    with with_extension("vector", script) as engine:
        assert engine.tables(["item"])["item"].approximate_columns == ("a", "b")


def test_text_is_not_exact_where_a_domain_may_give_it_a_collation(engine, new_postgres_database):
    assert engine.describe("SELECT t FROM loose")[0].exact
    url = new_postgres_database("""
        CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE DOMAIN word AS text COLLATE ci; CREATE FUNCTION said() RETURNS word RETURN 'a'""")
    with closing(open_engine(url)) as collated:
        assert [each.exact for each in collated.describe("SELECT 'a'::word, said(), 1")] == [False, False, True]


@pytest.mark.parametrize(
    ("script", "output", "is_exact"),
    [
        ("CREATE TABLE t AS SELECT ['a'] AS words", "words[1]", True),
        ("CREATE TABLE t AS SELECT ['a' COLLATE nocase] AS words", "words[1]", False),
        ("CREATE TABLE t (a text); CREATE MACRO folded(x) AS x::text COLLATE nocase", "folded(a)", False),
    ],
)
def test_collations_that_duckdb_does_not_show(script, output, is_exact):
    with duckdb.connect() as connection:
        assert Duck(connection.execute(script)).describe(f"SELECT {output} FROM t")[0].exact is is_exact


def test_the_constraints_that_duckdb_enforces():
    with duckdb.connect() as connection:
        connection.execute("""CREATE TABLE p (id int PRIMARY KEY, word text COLLATE nocase UNIQUE, "A b" int, c text);
            CREATE UNIQUE INDEX pair ON p (c, "a B"); CREATE UNIQUE INDEX computed ON p (lower(c));
            CREATE TABLE child (id int REFERENCES p)""")
        engine = Duck(connection)
        assert constraints(engine, "p") == ["not null main.p (id)", "unique main.p (A b, c)", "unique main.p (id)"]
        assert constraints(engine, "child") == []
