import sys
from pathlib import Path

import pytest
from clusters import write_logs

import rtp


@pytest.fixture(scope="session")
def logs(tmp_path_factory):
    return write_logs(tmp_path_factory.mktemp("shared") / "logs", apps=3, runs=8)


@pytest.fixture(scope="session")
def local_store(logs):
    return Path(rtp.extract(logs, logs.parent / "store").store)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    with session:
        yield session


@pytest.fixture
def configure(spark):
    """Changes a setting of the shared session until the test ends."""
    changed = []

    def change(name, value):
        changed.append(name)
        spark.conf.set(name, str(value))

    yield change
    for name in changed:
        spark.conf.unset(name)
