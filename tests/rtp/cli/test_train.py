import json
import subprocess
import sys

import pytest
from synthetic import write_spark_log, write_trace

import rtp


def tasks(**counts):
    return [
        {"process": process, "tag": f"s{n}", "seconds": 100 if n < 6 else 125, "number": 100 * index + n}
        for index, (process, count) in enumerate(counts.items())
        for n in range(count)
    ]


def test_only_groups_that_changed_are_learned_again(tmp_path, cli):
    command = ["train", tmp_path / "trace.txt", "-o", tmp_path / "model", "--model", "last-run", "--json"]

    def retrained(*more):
        return {group["name"] for group in cli(*command, *more).json["groups"] if group["retrained"]}

    write_trace(tmp_path / "trace.txt", tasks(ALIGN=6, SORT=6))
    assert retrained() == {"ALIGN", "SORT"}
    assert retrained() == set()
    write_trace(tmp_path / "trace.txt", tasks(ALIGN=6, SORT=8))
    assert retrained() == {"SORT"}
    assert retrained("--seed", "1") == {"ALIGN", "SORT"}


def test_watch_waits_for_logs_learns_again_and_judges_the_previous_model(tmp_path):
    logs, model = tmp_path / "logs", tmp_path / "model"
    logs.mkdir()
    options = ["-o", model, "--model", "last-run", "--watch", "--interval", "0.1s", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(["timeout", "120", sys.executable, "-m", "rtp", "train", logs, *options], **pipes) as watcher:
        assert watcher.stderr.readline().startswith("waiting: no log")
        write_trace(tmp_path / "draft", tasks(ALIGN=6)).rename(logs / "trace.txt")
        assert json.loads(watcher.stdout.readline())["hindsight"] == []
        write_trace(tmp_path / "draft", tasks(ALIGN=9)).rename(logs / "trace.txt")
        (score,) = json.loads(watcher.stdout.readline())["hindsight"]
        watcher.terminate()
    assert (score["new_runs"], score["median_error_percent"]) == (3, pytest.approx(20))
    assert rtp.load(model).group().evidence.n_runs == 9


def test_a_file_that_is_no_model_is_not_replaced(tmp_path, cli):
    log = write_spark_log(tmp_path / "run")
    before = log.read_bytes()
    outcome = cli("train", log, "-o", log)
    assert (outcome.status, log.read_bytes()) == (2, before)


def test_list_says_what_the_history_lacks(tmp_path, cli):
    for number in range(2):
        write_spark_log(tmp_path / f"run-{number}", number=number, size=10**9 * (number + 1))
    write_trace(tmp_path / "trace.txt", tasks(ALIGN=6))
    outcome = cli("list", tmp_path, "--json")
    align, etl = outcome.json
    assert (etl["runs"], etl["data_size"], etl["lacks"]) == (2, [1e9, 2e9], ["more runs", "other core counts"])
    assert align["lacks"] == ["input sizes"]
    assert "hint:" in outcome.err


def test_strict_extraction_exits_1_when_a_log_failed(tmp_path, cli):
    write_spark_log(tmp_path / "logs" / "run")
    (tmp_path / "logs" / "broken.zip").write_bytes(b"PK\x03\x04")
    command = ["extract", tmp_path / "logs", "-o", tmp_path / "store"]
    assert cli(*command).status == 0
    outcome = cli(*command, "--strict")
    assert outcome.status == 1
    assert "broken.zip: failed" in outcome.err


def test_groups_that_leave_the_model_are_named(tmp_path, cli):
    for counts in {"ALIGN": 3, "SORT": 3}, {"ALIGN": 3}:
        write_trace(tmp_path / "trace.txt", tasks(**counts))
        outcome = cli("train", tmp_path / "trace.txt", "-o", tmp_path / "model")
    assert "dropped from the model, having no usable run in these sources: SORT" in outcome.err
