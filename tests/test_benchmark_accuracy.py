import subprocess
import sys

from helpers import ROOT
from synthetic import scaling_runs


def benchmark(*arguments):
    command = [sys.executable, ROOT / "scripts/benchmark_accuracy.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_best_model_of_a_suite_is_marked(tmp_path):
    runs = scaling_runs(cores=range(2, 12), sizes=(40,))
    (tmp_path / "runs").mkdir()
    runs.assign(Nodes=runs["cores"], Runtime=1000 * runs["runtime_s"]).to_csv(tmp_path / "runs/bell_made_up.csv")
    table = benchmark(tmp_path, "--suites", "three-runs", "--models", "last-run", "auto").stdout
    suite, metric, last_run, auto = table.strip().splitlines()[-1].strip("| ").split(" | ")[:4]
    assert (suite, metric, auto[:2]) == ("`three-runs`", "MAPE", "**")
    assert float(auto.strip("*")) < 20 < float(last_run)


def test_missing_files_are_named(tmp_path):
    outcome = benchmark(tmp_path)
    assert outcome.returncode == 2
    assert "kmeans_power8.csv" in outcome.stderr
