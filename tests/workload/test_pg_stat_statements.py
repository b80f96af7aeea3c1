import psycopg

from joinwise.workload import PG_STAT_STATEMENTS_SQL, from_pg_stat_statements


def test_a_real_servers_texts_parse_again(logging_server: str) -> None:
    queries = [
        "SELECT pg_sleep(0.2)",
        "SELECT d + interval '1 day', d + INTERVAL '1-2' YEAR TO MONTH FROM t WHERE d > date '2024-01-01'",
        "SELECT timestamp(3) with time zone '2024-01-01', now() AT TIME ZONE 'UTC', numeric '1.5' AS \"date $1\"",
        "SELECT d::date FROM t WHERE n IN (1, 2, 3) LIMIT 1",
        "SELECT extract(year FROM d) FROM t",
    ]
    with psycopg.connect(logging_server, autocommit=True) as connection:
        connection.execute("CREATE EXTENSION pg_stat_statements; SELECT pg_stat_statements_reset()")
        connection.execute("CREATE TEMP TABLE t (n int, d date)")
        for query in queries:
            connection.execute(query)
        workload = from_pg_stat_statements(connection.execute(PG_STAT_STATEMENTS_SQL).fetchall())
        for number, statement in enumerate(workload.statements):
            connection.execute(f"PREPARE q{number} AS {statement.text}")
    assert len(workload.statements) == 4
    assert workload.statements[0].text == "SELECT pg_sleep($1)"
    assert workload.statements[0].seconds >= 0.2
    assert any(statement.text.endswith('AS "date $1"') for statement in workload.statements)
    assert ["extract()" in problem for problem in workload.problems] == [True]


def test_roles_add_up_and_hidden_texts_are_named() -> None:
    workload = from_pg_stat_statements(
        [("TABLE a", 3), ("TABLE b", 2), ("TABLE b", 2), ("<insufficient privilege>", 1)]
    )
    assert [(statement.text, statement.seconds) for statement in workload.statements] == [
        ("TABLE b", 4),
        ("TABLE a", 3),
    ]
    assert "pg_read_all_stats" in workload.problems[0]
