import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from joinwise.core.errors import UsageError
from joinwise.sql.text.lexer import code
from joinwise.workload import Workload, read_workload
from joinwise.workload.splitter import split

WHOLE = [
    "SELECT 1",
    "SELECT 'a;''b', E'\\';', \"c;\"\"\" FROM t",
    "SELECT '\\', a$b$, 1-2/3",
    "SELECT $$;$$, $x$ $$; $x$, $1",
    "SELECT /* ; /* ' */ ; */ 1 -- ; '\n + 2",
    "SELECT 'a\r\n\\g\r\n'",
    "SELECT (1",
    "BEGIN",
    "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN t.end END FROM t; SELECT 2; END",
    "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)",
    "COPY t TO stdout",
]
ENDINGS = [
    ";",
    " ;;\n",
    " -- it's\r\n;",
    "\n\\g\n",
    " \\gx\r\n",
    " \\gset x_\n",
    " \\; ",
    "; /* ; */",
    ";\n\\echo it's;\n",
]


def read(folder: Path, script: str) -> Workload:
    (folder / "q.sql").write_bytes(script.encode())
    return read_workload([folder / "q.sql"])


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(WHOLE), st.sampled_from(ENDINGS))), st.sampled_from(WHOLE))
def test_joined_statements_come_apart_again(ended: list[tuple[str, str]], last: str) -> None:
    script = "".join(text + ending for text, ending in ended) + last
    assert [piece.text for piece in split(script)] == [*(text for text, _ in ended), last]


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(
    st.lists(st.sampled_from([*"'\"`$;-/*\n e1(", "$$", "$a$", "E'\\''", "--", "/*", "*/"]), max_size=25).map("".join)
)
def test_the_splitter_agrees_with_the_lexer_on_any_text(script: str) -> None:
    expected = [token.text.rstrip() for token in code(script) if token.text != ";"]
    if "\\" not in expected:
        assert [token.text for piece in split(script) for token in code(piece.text)] == expected


@pytest.mark.parametrize(
    ("script", "texts"),
    [
        ("\ufeff-- a\r\nSELECT 1;\r\n\ufeffSELECT 2\r\n-- b", ["SELECT 1", "SELECT 2"]),
        ("-- nothing\n;\n\\timing\n", []),
        ("SELECT 1\n\\echo x\n+ 2", ["SELECT 1\n\n+ 2"]),
        ("COPY t FROM stdin;\r\nit's;\r\n\\N\r\n\\.\r\nSELECT 1", ["COPY t FROM stdin", "SELECT 1"]),
        ("\\copy t from stdin\nit's;\n\\. \nSELECT 1", ["SELECT 1"]),
        ("explain analyze verbose SELECT 1; EXPLAIN (ANALYZE, FORMAT JSON)\nSELECT 2", ["SELECT 1", "SELECT 2"]),
        ("EXPLAIN (SELECT 1) UNION SELECT 2; EXPLAIN", ["(SELECT 1) UNION SELECT 2", "EXPLAIN"]),
        ("SELECT 1; SELECT 'a; SELECT 2", ["SELECT 1", "SELECT 'a; SELECT 2"]),
        ("\xa0SELECT\xa0a,\u202f'\xa0'\u3000FROM t", ["SELECT a, '\xa0' FROM t"]),
        ("SELECT $a$ 1; SELECT 2", ["SELECT $a$ 1; SELECT 2"]),
    ],
)
def test_files_as_people_save_them(tmp_path: Path, script: str, texts: list[str]) -> None:
    assert [statement.text for statement in read(tmp_path, script).statements] == texts


def test_samples_come_from_comments(tmp_path: Path) -> None:
    script = """
        -- params: ["it's", 3]
        -- params: [null, 0.10]
        SELECT * FROM t WHERE a = %s AND b = %s;
        SELECT * FROM t
        -- params: {"ids": [1, 2]}
        WHERE a = ANY(:ids) OR b = ANY(:ids);
        SELECT $1; -- params: [true]
        SELECT '-- params: [1]', ?
    """
    workload = read(tmp_path, script)
    assert [statement.samples for statement in workload.statements] == [
        ({"1": "'it''s'", "2": "3"}, {"1": "NULL", "2": "0.10"}),
        ({"ids": "ARRAY[1, 2]"},),
        ({"1": "TRUE"},),
        (),
    ]
    assert not workload.problems


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ("['a']", "not valid JSON"),
        ("3", "list or object"),
        ("[]", "no value"),
        ("[1, 2]", "2 values"),
        ("[{}]", "dict"),
        ("[" * 9 + "1" + "]" * 9, "too many dimensions"),
    ],
)
def test_a_bad_sample_is_named_and_the_rest_is_kept(tmp_path: Path, params: str, cause: str) -> None:
    workload = read(tmp_path, f"-- params: [1]\r\n-- params: {params}\r\nSELECT $1")
    assert workload.statements[0].samples == ({"1": "1"},)
    assert "q.sql, line 2: " in workload.problems[0]
    assert cause in workload.problems[0]


def test_execute_stands_for_what_was_prepared(tmp_path: Path) -> None:
    script = "PREPARE Q(numeric(5, 2)) AS SELECT $1, $2; EXPLAIN EXECUTE q(-1, 'a,b'); EXECUTE q(1, f()); EXECUTE r"
    _, known, computed, unknown = read(tmp_path, script).statements
    assert (known.text, known.samples) == ("SELECT $1, $2", ({"1": "CAST(-1 AS numeric(5, 2))", "2": "'a,b'"},))
    assert (computed.text, unknown.text) == ("EXECUTE q(1, f())", "EXECUTE r")


@pytest.mark.parametrize(
    "script",
    [
        "EXPLAIN DELETE FROM t",
        "EXPLAIN (COSTS off) WITH gone AS (DELETE FROM t RETURNING a) SELECT * FROM gone",
        "EXPLAIN SELECT * INTO u FROM t",
        "PREPARE p AS SELECT 1; DEALLOCATE p; PREPARE p AS DELETE FROM t; EXPLAIN EXECUTE p",
        "PREPARE p AS DELETE FROM t WHERE a = $1; EXECUTE p(1)",
    ],
)
def test_a_statement_that_writes_stays_as_it_is_written(tmp_path: Path, script: str) -> None:
    assert [statement.text for statement in read(tmp_path, script).statements] == script.split("; ")


def test_a_file_with_no_statement_is_named(tmp_path: Path) -> None:
    assert read(tmp_path, "-- to do\n").problems == [f"{tmp_path / 'q.sql'}: it holds no statement"]


def test_names_are_unique_and_in_natural_order(tmp_path: Path) -> None:
    for name, script in {"a/10": "A", "a/2": "B; C", "a/q": "D", "b/q": "E"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.sql").write_text(script)
    (tmp_path / "a/notes.txt").write_text("F")
    statements = read_workload([tmp_path, tmp_path / "b/q.sql"]).statements
    assert [statement.name for statement in statements] == ["2:1", "2:2", "10", "a/q", "b/q", "b/q~2"]


def test_standard_input(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\ufeffSELECT 'é'".encode())))
    assert [(each.name, each.text) for each in read_workload(["-"]).statements] == [("stdin", "SELECT 'é'")]


def test_unusable_sources_are_named(tmp_path: Path) -> None:
    with pytest.raises(UsageError, match=f"{tmp_path} holds no"):
        read_workload([tmp_path])
    with pytest.raises(UsageError, match=r"absent\.sql: No such file"):
        read_workload([tmp_path / "absent.sql"])
    (tmp_path / "old.sql").write_text("SELECT\n'é'", encoding="cp1252")
    with pytest.raises(UsageError, match=r"old\.sql is not UTF-8 on line 2"):
        read_workload([tmp_path])
    with pytest.raises(UsageError, match=r"q\.sql holds a NUL"):
        read(tmp_path, "SELECT 1\0 WHERE false")


def test_a_huge_statement_is_a_problem(tmp_path: Path) -> None:
    workload = read(tmp_path, f"SELECT {'1,' * 500_000}1; SELECT 2")
    assert [statement.name for statement in workload.statements] == ["q:2"]
    assert workload.problems == ["q:1: the statement is longer than the limit of 1 MB"]
