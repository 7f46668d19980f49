from datetime import UTC, datetime

import pytest
from helpers import FIXTURES, parse

DELIMITED, FIXED, JSON = (
    (FIXTURES / "slurm" / name).read_text() for name in ("sacct.txt", "sacct_fixed_width.txt", "sacct.json")
)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "jobs").write_text(content)
        return parse(tmp_path / "jobs")

    return read


def column(tables, name):
    return [task[name] for task in tables["workflow_tasks"]]


@pytest.mark.parametrize(
    "content",
    [DELIMITED, DELIMITED.replace("\n", "|\n"), *(DELIMITED.replace("|", mark) for mark in ("\t", ",", ";", "^|^"))],
)
def test_delimited(read, content):
    tables = read(content)
    assert column(tables, "native_id") == ["501", "502_7", "504", "505"]
    assert column(tables, "status") == ["succeeded", "timeout", "succeeded", "failed"]
    assert column(tables, "runtime_s") == [93784, 3620, 305, 42]
    assert column(tables, "task_type") == ["etl", "simulate", "LAB_CALLS_SORT", "call_variants"]
    assert column(tables, "tag") == ["etl_2025-03-14", "7", "s1", "gut"]
    assert column(tables, "time_limit_s") == [172800, 3600, 1800, None]
    assert column(tables, "memory_bytes") == [32 * 2**30, 4000 * 2**20, 4 * 2**30, 500 * 2**20]
    assert column(tables, "peak_memory_bytes") == [1.5 * 2**30, None, None, None]
    assert column(tables, "cpu_s") == [4200, None, 570.25, 40]
    assert column(tables, "host") == ["n01", None, "n02", "n02"]
    assert tables["sources"][0]["reason"] is None


def test_fixed_width(read):
    tables = read(FIXED)
    assert column(tables, "status") == ["succeeded", "timeout", "succeeded", "failed"]
    assert column(tables, "runtime_s") == [93784, 3620, 305, 42]
    assert "-P" in tables["workflow_runs"][0]["hints"][0]


def test_array_elements_whose_ids_were_cut_stay_apart(read):
    rows = [("JobID", "JobName", "State", "Elapsed"), ("-" * 12, *["-" * 10] * 3)]
    rows += [("123456789_1+", name, "COMPLETED", "00:01:00") for name in ("fit", "batch", "fit", "extern")]
    tables = read("".join(f"{a:<12} {b:>10} {c:>10} {d:>10} \n" for a, b, c, d in rows))
    assert len(set(column(tables, "attempt_id"))) == len(tables["workflow_tasks"]) == 2


def test_json_of_old_and_new_releases(read):
    tables = read(JSON)
    assert column(tables, "native_id") == ["501", "502_7"]
    assert column(tables, "status") == ["succeeded", "timeout"]
    assert column(tables, "runtime_s") == [93784, 3620]
    assert column(tables, "time_limit_s") == [172800, 3600]
    assert column(tables, "ended_at") == [datetime(2025, 3, 15, 11, 23, 4, tzinfo=UTC), None]
    first = tables["workflow_tasks"][0]
    assert (first["cpus"], first["memory_bytes"], first["peak_memory_bytes"]) == (8, 32 * 2**30, 8 * 2**30)
    assert first["parameters"] == {"nodes": "1", "gpus": "2", "user": "ana"}


def test_every_form_gives_a_job_the_same_identity(read):
    assert column(read(FIXED), "attempt_id") == column(read(DELIMITED), "attempt_id")
    assert column(read(JSON), "attempt_id") == column(read(DELIMITED), "attempt_id")[:2]


def test_nothing_is_escaped(read):
    tables = read(
        "JobID|JobName|State|Constraints|ElapsedRaw|SubmitLine|TimelimitRaw\n"
        "1|a|b|COMPLETED||10|sbatch a.sh|5\n"
        '2|c|COMPLETED|[v100|a100]|20|sbatch --wrap "ls |\nwc"|6\n'
        '3|"d|COMPLETED||30|sbatch d.sh|7\n'
    )
    assert column(tables, "task_type") == ["a|b", "c", '"d']
    assert column(tables, "runtime_s") == [10, 20, 30]
    assert column(tables, "time_limit_s") == [300, 360, 420]


def test_a_requeued_job_has_two_attempts(read):
    tables = read(
        "JobID|State|Submit|Elapsed\n7|REQUEUED|2025-03-14T10:00:00|00:15:00\n7|COMPLETED|2025-03-14T10:15:00|00:20:00\n"
    )
    assert column(tables, "status") == ["evicted", "succeeded"]
    assert len(set(column(tables, "attempt_id"))) == 2


@pytest.mark.parametrize(
    ("name", "comment", "task_type", "tag"),
    [
        ("nf-NFCORE_SAREK_BWA_MEM_(3)", "", "NFCORE_SAREK_BWA_MEM", None),
        ("snakejob.sort_bam.12.sh", "", "sort_bam", None),
        ("0b1d6c52-3a4e-4f7b-9c11-5d2e8a9f0c34", "sort_bam", "sort_bam", None),
        ("0b1d6c52-3a4e-4f7b-9c11-5d2e8a9f0c34", "", "unnamed", None),
        ("align_SRR1234567", "", "align", "SRR1234567"),
        ("train-17", "urgent", "train", "train-17"),
        ("upload_s3", "", "upload_s3", None),
    ],
)
def test_task_types(read, name, comment, task_type, tag):
    (task,) = read(f"JobID|JobName|Comment|State|Elapsed\n1|{name}|{comment}|COMPLETED|00:00:05\n")["workflow_tasks"]
    assert (task["task_type"], task["tag"]) == (task_type, tag)


@pytest.mark.parametrize(
    "content",
    [
        DELIMITED.partition("\n")[2],
        FIXED.split("\n", 2)[2],
        "JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n1|a|short|lab|1|COMPLETED|0:0\n",
        "JobID|JobName|Elapsed|NCPUS\n1|a|00:00:05|1\n",
    ],
)
def test_output_that_lacks_what_is_needed_is_refused_with_the_command(read, content):
    (source,) = read(content)["sources"]
    assert source["outcome"] == "failed"
    assert "Run: sacct -P" in source["reason"]


@pytest.mark.parametrize(
    "content", ["sacct -o JobID,JobName,State,Elapsed,NCPUS\n", "jobid,state,elapsed\n1,done,12.5\n", '{"jobs": []}']
)
def test_other_files_are_not_claimed(read, content):
    assert read(content)["sources"][0]["system"] is None


@pytest.mark.parametrize("content", [DELIMITED, FIXED, JSON], ids=["delimited", "fixed", "json"])
def test_a_cut_export_never_invents_a_value(read, content):
    whole = read(content)["workflow_tasks"]
    for end in range(0, len(content), 3):
        for task, original in zip(read(content[:end])["workflow_tasks"], whole, strict=False):
            # A job's peak is the highest of its steps so far.
            assert all(value in (None, original[key]) for key, value in task.items() if key != "peak_memory_bytes"), end
