import pytest
from synthetic import write_spark_log, write_trace

import rtp

SIZES = {f"liver_{n}": 1000 * n for n in (1, 2, 3, 5, 8, 10, 12, 20)}


@pytest.fixture
def trace(tmp_path):
    """A default trace, in which a task takes a second for each 100 bytes of its sample."""
    tasks = [{"process": "ALIGN", "tag": f"align {name} reads", "seconds": size / 100} for name, size in SIZES.items()]
    return write_trace(tmp_path / "trace.txt", tasks)


def write_reads(folder, name, size):
    (folder / "reads").mkdir(exist_ok=True)
    (folder / "reads" / name).write_bytes(bytes(size))
    return f"reads/{name}"


def sheet(folder, sizes, name="samples.csv"):
    """Paired files, in two lanes for each sample."""
    lines = ["sample,fastq_1,fastq_2,strandedness"]
    for sample, size in sizes.items():
        for lane in "12":
            pair = [write_reads(folder, f"{sample}_L{lane}_R{end}.fq.gz", size // 4) for end in "12"]
            lines.append(",".join([sample, *pair, "auto"]))
    (folder / name).write_text("\n".join(lines))
    return folder / name


def test_a_sample_sheet_of_paths_makes_predictions_follow_size(tmp_path, trace, cli):
    answers = cli("predict", trace, "--meta", sheet(tmp_path, SIZES), "--size", "4kB,15kB,40kB", "--json").json
    assert [row["predicted_s"] for row in answers] == pytest.approx([40, 150, 400], rel=0.1)


def test_a_new_sample_sheet_can_be_predicted(tmp_path, trace, cli):
    (tmp_path / "new.csv").write_text(f"sample,fastq_1\nlung,{write_reads(tmp_path, 'lung.fq', 6000)}\n")
    (row,) = cli("predict", trace, "--meta", sheet(tmp_path, SIZES), "--table", tmp_path / "new.csv", "--json").json
    assert (row["sample"], row["data_size"], row["predicted_s"]) == ("lung", 6000, pytest.approx(60, rel=0.1))


def test_what_does_not_match_is_reported_on_both_sides(tmp_path, trace):
    samples = sheet(tmp_path, {"liver_1": 1000, "liver_2": 2000, "liver_3": 3000, "kidney": 400})
    (tmp_path / "reads" / "liver_3_L1_R2.fq.gz").unlink()
    predictor = rtp.train(trace, "last-run", meta=samples)
    notes = "\n".join(predictor.notes)
    assert "1 row matched nothing in the logs: kidney" in notes
    assert "no row for 5 tasks" in notes
    assert "1 file in fastq_2 not found" in notes
    assert predictor.group().evidence.numbers["data_size"].high == 2000


def test_the_key_is_found_by_its_values_and_other_columns_become_attributes(tmp_path, trace):
    (tmp_path / "meta.csv").write_text("Specimen;Rows\n" + "".join(f"{k};{v},5\n" for k, v in SIZES.items()))
    span = rtp.train(trace, "last-run", meta=tmp_path / "meta.csv").group().evidence.numbers["rows"]
    assert (span.low, span.high) == (1000.5, 20000.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [("colour,rows\nred,1\n", "shares no key.*tag"), ("sample,rows\nliver_1,1\nliver_1,2\n", "differ in rows")],
)
def test_a_table_that_cannot_be_joined_is_refused(tmp_path, trace, content, message):
    (tmp_path / "meta.csv").write_text(content)
    with pytest.raises(rtp.Error, match=message):
        rtp.train(trace, meta=tmp_path / "meta.csv")


def test_the_users_size_replaces_the_logs_and_units_are_not_mixed(tmp_path):
    for number in range(3):
        write_spark_log(tmp_path / "logs" / f"run-{number}", number=number, size=10**9)
    (tmp_path / "meta.csv").write_text("app_id,data_size\napp-0,5\napp-1,7\n")
    span = rtp.train(tmp_path / "logs", "last-run", meta=tmp_path / "meta.csv").group().evidence.numbers["data_size"]
    assert (span.low, span.high) == (5, 7)


def test_benchmarks_carry_over_to_a_machine_that_never_ran_the_task(tmp_path, cli):
    speeds = {"slow": 100, "medium": 150, "quick": 300}
    tasks = [
        {"process": "FOLD", "tag": f"{host}{n}", "seconds": 60_000 / speed, "hostname": f"{host}.lab"}
        for host, speed in speeds.items()
        for n in range(4)
    ]
    machines, model = tmp_path / "machines.csv", tmp_path / "model"
    machines.write_text("host,bench_cpu\n" + "".join(f"{k},{v}\n" for k, v in (speeds | {"new": 200}).items()))
    assert cli("train", write_trace(tmp_path / "trace.txt", tasks), "--meta", machines, "-o", model).status == 0
    assert cli("predict", model, "--machine", "new", "--json").json[0]["predicted_s"] == pytest.approx(300, rel=0.1)
    assert "no machine named 'newer'" in cli("predict", model, "--machine", "newer").err
    machines.write_text("host,bench_cpu\nnewer,250\n")
    (later,) = cli("predict", model, "--machine", "newer", "--meta", machines, "--json").json
    assert later["predicted_s"] == pytest.approx(240, rel=0.1)
