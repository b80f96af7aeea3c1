import psycopg


def test_the_server_is_tuned_unless_its_defaults_are_asked_for(postgres_server, pytestconfig):
    names = "work_mem", "max_parallel_workers_per_gather", "random_page_cost", "jit"
    with psycopg.connect(postgres_server) as connection:
        settings = [connection.execute(f"SHOW {name}").fetchone()[0] for name in names]
        (has_jit,) = connection.execute("SELECT pg_jit_available()").fetchone()
    if pytestconfig.getoption("server_defaults"):
        assert settings == ["4MB", "2", "4", "on"]
        assert has_jit, "this build of PostgreSQL has no JIT, so the run would not show what JIT does to a pin"
    else:
        assert settings == ["256MB", "0", "1.1", "off"]
