"""These start no Spark."""

import traceback
from time import monotonic

import pytest

from joinwise.core.errors import Disconnected, UsageError
from joinwise.engines import open_engine
from joinwise.engines.scratch import free_port

pytest.importorskip("pyspark.sql", reason="needs joinwise[spark]")
SECRET = "hunter2"


@pytest.mark.parametrize(
    "url",
    [
        "sc://127.0.0.1:{}/;token={}==",
        "sc://127.0.0.1:{};token={}",
        "sc://127.0.0.1:{}/token={}",
        "sc://127.0.0.1:{}/?token={}",
        "sc://me:{1}@127.0.0.1:{0}",
        "spark://me:{1}@127.0.0.1:{0}",
        "spark:no-such-folder",
    ],
)
def test_a_malformed_address_is_refused_without_being_shown(url):
    with pytest.raises(UsageError) as caught:
        open_engine(url.format(free_port(), SECRET))
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.slow
def test_a_server_that_is_down_is_reported_soon():
    start, server = monotonic(), f"sc://127.0.0.1:{free_port()}"
    with pytest.raises(Disconnected, match=f"cannot reach {server}: .*refused") as caught:
        open_engine(f"{server}/;token={SECRET}")
    assert monotonic() - start < 60
    assert SECRET not in "".join(traceback.format_exception(caught.value))
