import json

import pytest
from spark_events import end, fields, job, opening, query, rdd, run_of, scan

TAGS = "spark.databricks.clusterUsageTags."


@pytest.fixture
def group_of(tmp_path):
    def group(name, *events, settings=None):
        return fields(run_of(tmp_path, opening(name, settings), *events, end()), "app", "app_from")

    return group


def test_a_name_loses_its_date(group_of):
    assert group_of("orders_2025-06-27") == ("orders", "name")


@pytest.mark.parametrize("name", ["Spark shell", "PySparkShell", "pyspark-shell", "livy-session-12", "1719451200", ""])
def test_a_default_name_says_nothing(group_of, name):
    assert group_of(name, job())[1] == "stage shape"


@pytest.mark.parametrize(
    ("cluster", "tags", "app"),
    [
        ("job-7-run-81", {"JobId": "7", "RunName": "orders 2025-06-27"}, "orders"),
        ("job-7-run-81", {"RunName": "Untitled"}, "job-7"),
        ("job-7-run-81-load", {"RunName": "orders"}, "orders/load"),
    ],
)
def test_a_databricks_job_goes_by_its_tag(group_of, cluster, tags, app):
    listed = json.dumps([{"key": key, "value": value} for key, value in tags.items()])
    settings = {TAGS + "clusterName": cluster, TAGS + "clusterAllTags": listed}
    assert group_of("Databricks Shell", settings=settings) == (app, "job tag")


def test_the_shape_is_the_same_at_any_size_and_number_of_iterations(group_of):
    def iterations(count, tasks, folder, scope):
        rdds = [rdd(1, [0], scope=scope), rdd(0, scope="textFile")]
        return [job(turn, tasks=tasks, name=f"collect at {folder}/fit.py:{tasks}", rdds=rdds) for turn in range(count)]

    small = group_of("Spark shell", *iterations(2, 2, "/tmp/a", "BroadcastExchange"))
    assert small == group_of("Spark shell", *iterations(9, 20, "/tmp/b", "Exchange"))
    assert small[0].startswith("spark-shell-")


def test_unrelated_shells_stay_apart(group_of):
    programs = [
        job(name="count at <console>:1"),
        job(name="collect at <console>:1"),
        job(name="count at <console>:1", rdds=[rdd(0, scope="join")]),
        query(0, scan(1, schema="struct<price:int>"), name="count at <console>:1"),
        query(0, scan(1, schema="struct<gene:string>"), name="count at <console>:1"),
    ]
    assert len({group_of("Spark shell", program) for program in programs}) == len(programs)
