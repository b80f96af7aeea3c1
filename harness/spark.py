"""A Spark Connect server on this machine, with Spark's own optimizers at their best."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from time import sleep

from joinwise.engines.scratch import free_port

SETTINGS = {
    "spark.sql.cbo.enabled": "true",
    "spark.sql.cbo.joinReorder.enabled": "true",
    "spark.sql.cbo.joinReorder.dp.threshold": "17",
    "spark.sql.adaptive.enabled": "true",
    "spark.sql.shuffle.partitions": "4",  # the default of 200 is for a cluster
    "spark.driver.memory": "6g",
    "spark.driver.host": "127.0.0.1",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.ui.enabled": "false",
}


@contextmanager
def spark_server(tables: Sequence[Path]) -> Iterator[str]:
    """Gives its URL. Each Parquet file is a table, with statistics on every column."""
    port = free_port()
    settings = SETTINGS | {"spark.connect.grpc.binding.port": str(port)}
    command = [
        str(Path(sys.executable).with_name("spark-submit")),
        *("--master", "local[*]", "--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
        *(f"--conf={name}={value}" for name, value in settings.items()),
    ]
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command, cwd=folder, env=environment, stderr=subprocess.DEVNULL, start_new_session=True
        ) as server,
    ):
        try:
            while not _is_listening(port):
                if server.poll() is not None:
                    raise RuntimeError(f"Spark ended with status {server.returncode}")
                sleep(0.2)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # a client changes its process for good
                pool.submit(_register, url := f"sc://127.0.0.1:{port}", tables).result()
            yield url
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def _register(url: str, tables: Sequence[Path]) -> None:
    from pyspark.sql import SparkSession

    session = SparkSession.builder.remote(url).create()
    for table in tables:
        session.catalog.createTable(f"`{table.stem}`", str(table.resolve()), "parquet")
        session.sql(f"ANALYZE TABLE `{table.stem}` COMPUTE STATISTICS FOR ALL COLUMNS")
    session.stop()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
