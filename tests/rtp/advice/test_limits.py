import math
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, SAMPLE_LOGS
from synthetic import write_trace

import rtp

HOSTILE = "esac'); $(touch x) `id` \"*\\ é\n?b"


def tasks(name="classify", count=200, *, noise=0.2, power=1.0, seed=0):
    """Each takes 10 minutes plus an hour for each gigabyte."""
    random = np.random.default_rng(seed)
    size = random.uniform(0.1, 4, count)
    runtime_s = (600 + 3600 * size**power) * np.exp(random.normal(0, noise, count))
    return pd.DataFrame({"task_type": name, "input_bytes": (size * 1e9).round(), "runtime_s": runtime_s})


@pytest.fixture
def plan(tmp_path, cli):
    def run(table, system, *options):
        table.to_parquet(tmp_path / "tasks.parquet")
        return cli("limits", tmp_path / "tasks.parquet", "--emit", system, "--json", *options).json

    return run


def exact_minutes(limit, size_bytes, attempt=1):
    rule = limit["rule"]
    return attempt * (rule["minutes"] + rule["minutes_per_gb"] * (size_bytes / 1e9) ** rule["power"])


def share_timed_out(limit, later):
    return (later.runtime_s > 60 * np.ceil(exact_minutes(limit, later.input_bytes))).mean()


@pytest.mark.parametrize(("count", "quantile"), [(12, 0.9), (60, 0.99), (400, 0.99), (400, 0.8)])
def test_about_the_asked_share_of_new_tasks_finishes_in_time(plan, count, quantile):
    history = pd.concat(tasks(f"type{seed}", count, noise=0.4, seed=seed) for seed in range(20))
    later = tasks(count=5000, noise=0.4, seed=99)
    shares = [share_timed_out(limit, later) for limit in plan(history, "slurm", "--quantile", quantile)["limits"]]
    assert (1 - quantile) / 4 < np.mean(shares) < (1 - quantile) * 1.3


def test_a_limit_bends_with_a_runtime_that_grows_faster_than_its_input(plan):
    (limit,) = plan(tasks(power=2), "slurm")["limits"]
    assert 1.2 < exact_minutes(limit, 10e9) / 6010 < 2.5


def test_attempts_that_timed_out_count_as_lower_bounds(plan):
    full = tasks(noise=0.5).drop(columns="input_bytes")
    cap = full.runtime_s.quantile(0.85)
    capped = full.assign(
        runtime_s=full.runtime_s.clip(upper=cap), status=np.where(full.runtime_s > cap, "timeout", "ok")
    )
    (limit,) = plan(capped, "slurm")["limits"]
    (blind,) = plan(capped[capped.status == "ok"], "slurm")["limits"]
    assert limit["highest_s"] > full.runtime_s.quantile(0.98) > blind["highest_s"]


def test_the_backtest_follows_time_order_and_compares_with_the_requests(tmp_path, cli):
    steps = [{"process": "SORT", "tag": n, "seconds": 100 if n < 7 else 9000, "time": 36_000_000} for n in range(10)]
    trace = write_trace(tmp_path / "trace.txt", [step | {"number": step["tag"]} for step in reversed(steps)])
    tested = cli("limits", trace, "--emit", "nextflow", "--json").json["backtest"]
    assert (tested["tasks"], tested["timeouts"], tested["requested_h"]) == (3, 3, 30)
    outcome = cli("limits", trace, "--emit", "nextflow")
    assert "100.0% time out" in outcome.err
    assert outcome.out.endswith("}\n")


def test_sizes_that_the_system_cannot_measure_give_a_fixed_limit_and_a_remedy(plan):
    fixed = plan(tasks(), "nextflow")
    assert re.search(r"time = \{ 1\.min \* task\.attempt \* \d+ \}", fixed["config"])
    assert "--size-of" in fixed["warnings"][0]
    assert "(reads.size())" in plan(tasks(), "nextflow", "--size-of", "classify=reads.size()")["config"]
    unitless = plan(tasks().rename(columns={"input_bytes": "data_size"}), "snakemake")
    assert "input.size" not in unitless["config"]


def test_python_gets_the_same_limits_as_the_command(plan):
    assert (
        rtp.limits(tasks(), "slurm", tiers=["1h", 86400]).config == plan(tasks(), "slurm", "--tiers", "1h,1d")["config"]
    )


def test_a_trace_column_can_be_named_as_the_size(tmp_path, cli):
    steps = [{"process": "SORT", "tag": n, "seconds": 600 * n, "sra_bytes": n * 10**9} for n in range(1, 30)]
    options = ["--emit", "slurm", "--column", "data_size=sra_bytes", "--json"]
    (limit,) = cli("limits", write_trace(tmp_path / "trace.txt", steps), *options).json["limits"]
    assert 10 <= limit["rule"]["minutes_per_gb"] < 20


def test_of_namesakes_in_two_workflows_the_higher_limit_is_written(plan):
    table = pd.DataFrame({"workflow": ["a", "b"] * 20, "task_type": "sort", "runtime_s": [60, 6000] * 20})
    result = plan(table, "snakemake")
    assert f'attempt * {result["limits"][1]["rule"]["minutes"]:g}"' in result["config"]
    assert "a/sort" in result["warnings"][0]


def test_a_nextflow_selector_matches_its_name_and_nothing_else(plan):
    (selector,) = re.findall(r"withName: '(.*)' \{", plan(tasks(HOSTILE), "nextflow")["config"])
    assert re.fullmatch(r"(\w|\\\\x\{[0-9a-f]+\})+", selector, re.ASCII)
    assert re.sub(r"\\\\x\{(\w+)\}", lambda code: chr(int(code[1], 16)), selector) == HOSTILE


@pytest.mark.parametrize("power", [1, 2])
def test_a_shell_computes_the_slurm_limits(plan, tmp_path, power):
    def time_limit(result, *arguments):
        command = ["sh", "-c", result["config"] + 'time_limit "$@"', "-", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stdout.strip()

    plain, tiered = (plan(tasks(HOSTILE, power=power), "slurm", *more) for more in ([], ["--tiers", "1h,8h,2d"]))
    assert int(time_limit(plain, HOSTILE, 3e9, 2)) == math.ceil(exact_minutes(plain["limits"][0], 3e9, 2))
    assert [time_limit(tiered, HOSTILE, size) for size in (0, 15 * 10**8, 10**13)] == ["60", "480", "2880"]
    assert time_limit(plain, HOSTILE) == time_limit(plain, "other", 1) == ""
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize("tiers", [[], ["--tiers", "1h,12h,2d"]])
def test_htcondor_evaluates_its_limits(plan, tiers):
    htcondor, classad = pytest.importorskip("htcondor2"), pytest.importorskip("classad2")
    result = plan(tasks(HOSTILE, power=2), "htcondor", *tiers)
    submit = htcondor.Submit(result["config"])
    job = classad.ClassAd({"TaskType": HOSTILE, "TransferInputSizeMB": 2047, "JobStatus": 2, "EnteredCurrentStatus": 0})
    for key in submit:
        if key != "periodic_hold_reason":
            job[key.removeprefix("MY.")] = classad.ExprTree(submit.expand(key))
    first, second = (math.ceil(exact_minutes(result["limits"][0], 2**31, attempt)) for attempt in (1, 2))
    assert (job.eval("LimitMinutes"), job.eval("periodic_hold")) == (720 if tiers else first, True)
    job["NumHoldsByReason"] = classad.ClassAd({"JobPolicy": 1})
    assert job.eval("LimitMinutes") == (2880 if tiers else second)
    job["TaskType"] = "unknown"
    assert job.eval("periodic_hold") is False


def snakemake_runtimes(folder, config, *arguments):
    """The runtime that Snakemake gives each rule of the sample workflow in a dry run."""
    (folder / "limits").mkdir(exist_ok=True)
    (folder / "limits" / "config.yaml").write_text(config)
    snakefile = ROOT / "scripts" / "gene_expression" / "Snakefile"
    command = [sys.executable, "-m", "snakemake", *arguments, "-n", "-s", snakefile, "--workflow-profile", "limits"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=folder)
    assert result.returncode == 0, result.stdout + result.stderr
    return dict(
        re.findall(r"rule (\w+):\n(?:    .*\n)*?    resources: .*runtime=([^,\s]+)", result.stdout + result.stderr)
    )


def write_sparse(path, size_bytes):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size_bytes)


def test_snakemake_resolves_the_limits_of_the_sample_workflow(tmp_path, cli):
    result = cli("limits", SAMPLE_LOGS / "snakemake", "--emit", "snakemake", "--json").json
    limits = {limit["name"]: limit for limit in result["limits"]}
    write_sparse(tmp_path / "folds/liver/1.npz", 10**9)
    write_sparse(tmp_path / "selected/lung/1/random.npz", 10**9)
    targets = ["selected/liver/1/svm_rfe.npz", "scores/lung/1/random/8.txt", "data/skin.npz"]
    runtimes = snakemake_runtimes(tmp_path, result["config"], *targets)
    for rule in ("rank_svm_rfe", "classify", "simulate"):
        assert 0 <= int(runtimes[rule]) - exact_minutes(limits[rule], 10**9) <= 1
    assert int(runtimes["rank_svm_rfe"]) > limits["rank_svm_rfe"]["highest_s"] / 60


def test_snakemake_snaps_to_tiers_and_never_sees_a_name_that_no_rule_can_have(tmp_path, plan):
    result = plan(pd.concat([tasks(power=2), tasks(HOSTILE)]), "snakemake", "--tiers", "1h,12h,2d")
    assert "touch" not in result["config"]
    assert any("no such name" in warning for warning in result["warnings"])
    write_sparse(tmp_path / "selected/lung/1/random.npz", 2 * 10**9)
    assert snakemake_runtimes(tmp_path, result["config"], "scores/lung/1/random/8.txt") == {"classify": "720"}


def test_types_that_the_user_grouped_keep_the_names_that_their_system_matches(plan):
    table = pd.concat([tasks("FASTQC"), tasks("MULTIQC", seed=1)])
    config = plan(table, "nextflow", "--group", "qc=*QC")["config"]
    assert re.findall("withName: '(.*)'", config) == ["FASTQC", "MULTIQC"]
    assert "'qc')" in plan(table, "slurm", "--group", "qc=*QC")["config"]


def test_a_formula_says_so_if_its_size_is_not_the_bytes_of_the_tasks_inputs(plan, tmp_path):
    table = tasks()
    assert not plan(table, "slurm")["warnings"]
    (warning,) = plan(table.rename(columns={"input_bytes": "data_size"}), "slurm")["warnings"]
    assert "your table's own unit" in warning
