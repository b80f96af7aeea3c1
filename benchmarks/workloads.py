"""The time and memory that reading a large workload takes: python -m benchmarks.workloads [megabytes]

A scratch server logs an application's traffic in all three formats, and each log is repeated up to the size.
"""

import random
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from joinwise.sql.text.template import template_of
from joinwise.workload import read_workload

TEMPLATES = 500
STATEMENTS = 10_000
SCHEMA = """
CREATE TABLE customers (id int, name text, country text);
CREATE TABLE orders (id int, customer_id int, placed date, status text);
CREATE TABLE items (order_id int, product_id int, quantity int, price numeric);
"""
QUERY = """SELECT c.name, o.placed, sum(i.quantity * i.price) AS total_{template}
FROM customers c
JOIN orders o ON o.customer_id = c.id
JOIN items i ON i.order_id = o.id
WHERE c.country = {country} AND i.product_id = {product} AND o.status <> 'cancelled'
GROUP BY c.name, o.placed
ORDER BY o.placed DESC
LIMIT 50"""


def traffic() -> list[tuple[str, list[object] | None]]:
    """Half of the templates are sent with parameters, and half with inline constants."""
    draw = random.Random(0)
    calls: list[tuple[str, list[object] | None]] = []
    for _ in range(STATEMENTS):
        template, country, product = draw.randrange(TEMPLATES), f"c{draw.randrange(200)}", draw.randrange(10**6)
        if template % 2:
            calls.append((QUERY.format(template=template, country="%s", product="%s"), [country, product]))
        else:
            calls.append((QUERY.format(template=template, country=f"'{country}'", product=product), None))
    return calls


def server_logs() -> dict[str, bytes]:
    # Imported here, so that the measured process does not load them.
    import psycopg

    from joinwise.engines.scratch import scratch_postgres

    settings = {"logging_collector": "on", "log_destination": "stderr,csvlog,jsonlog", "log_rotation_size": "0"}
    with scratch_postgres(settings) as url, psycopg.connect(url, autocommit=True) as connection:
        connection.execute(SCHEMA + "SET log_min_duration_statement = 0")
        for text, parameters in traffic():
            connection.execute(text, parameters)
        connection.execute("RESET log_min_duration_statement; SELECT pg_sleep(1)")
        query = "SELECT pg_read_binary_file(pg_current_logfile(%s))"
        kinds = {"log": "stderr", "csv": "csvlog", "json": "jsonlog"}
        return {suffix: connection.execute(query, [kind]).fetchall()[0][0] for suffix, kind in kinds.items()}


def measure(file: Path) -> str:
    start = time.process_time()
    workload = read_workload([file])
    templates = {template_of(statement.text).key for statement in workload.statements}
    seconds = time.process_time() - start
    # getrusage would report the parent's peak, which survives exec.
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024
    return (
        f"{file.name:12} {file.stat().st_size / 1e6:6.0f} MB {seconds:6.1f} s of CPU {peak / 1e6:4.0f} MB at peak "
        f"{len(templates)} templates {len(workload.problems)} problems"
    )


def main(megabytes: int = 1000) -> None:
    files = {"queries.sql": (";\n".join(text for text, _ in traffic()).encode(), 1)}
    for suffix, log in server_logs().items():
        files[f"server.{suffix}"] = log, -(-megabytes * 10**6 // len(log))
    for name, (content, copies) in files.items():
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            with Path(folder, name).open("wb") as file:
                file.writelines([content] * copies)
            print(fresh.submit(measure, Path(folder, name)).result(), f"{copies * STATEMENTS} runs", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
