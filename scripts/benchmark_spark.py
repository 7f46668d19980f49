"""Times training from logs through spark-submit and without Spark, at several sizes. Keep the machine otherwise idle.

The logs are copies of one real event log, with synthetic names, cores and runtimes. Needs the dev extras and Java.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

import psutil
import pyspark
import zstandard

SCRIPTS = Path(__file__).resolve().parent
LOG = SCRIPTS.parent / "tests" / "fixtures" / "spark" / "stage-retry" / "local-1798195402719"
ENDED_MS = 1798195419432
RUNS_PER_GROUP = 10


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    """Of all processes."""
    driver_python_mb: float
    driver_jvm_mb: float


def write_logs(folder: Path, count: int) -> None:
    text, rng = LOG.read_text(), random.Random(0)
    folder.mkdir()
    for number in range(count):
        group, cores = number // RUNS_PER_GROUP, rng.choice([2, 4, 8, 16])
        app = "job-" + "".join(ascii_lowercase[int(digit) + 10] for digit in str(group))  # digits would be dropped
        longer_ms = round((60_000 + 1000 * group) / cores * rng.lognormvariate(0, 0.05))
        copy = text.replace(LOG.name, f"local-{number}").replace('"stage-retry"', f'"{app}"')
        copy = copy.replace('"Total Cores":2', f'"Total Cores":{cores}').replace(
            f"{ENDED_MS}", f"{ENDED_MS + longer_ms}"
        )
        (folder / f"local-{number}.zstd").write_bytes(zstandard.compress(copy.encode(), 1))


def spark_environment(scratch: Path) -> dict[str, str]:
    """With a SPARK_HOME of its own, because a local cluster writes beneath it."""
    home = scratch / "spark"
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).with_name(name))
    return os.environ | {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}


def measure(command: list[str | Path], environment: dict[str, str], output: Path) -> Usage:
    """Samples the processes, since Spark does not wait for all of its own and so cannot account for them."""
    cpu_s: dict[int, float] = {}
    peak_mb = {"python": 0.0, "java": 0.0}
    started = time.perf_counter()
    with output.open("w") as log:
        root = psutil.Popen(command, env=environment, stdout=log, stderr=log)
    while root.poll() is None:
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                cpu_s[process.pid] = sum(process.cpu_times()[:2])
                is_driver = process.pid == root.pid or (root.name() == "java" and "-o" in process.cmdline())
                if is_driver:
                    kind = "java" if process.name() == "java" else "python"
                    peak_mb[kind] = max(peak_mb[kind], process.memory_info().rss / 1e6)
        time.sleep(0.2)
    if root.returncode:
        raise SystemExit(output.read_text()[-3000:])
    return Usage(time.perf_counter() - started, sum(cpu_s.values()), peak_mb["python"], peak_mb["java"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--logs", type=int, nargs="+", default=[2000, 200, 20], help="the smallest shows the fixed cost"
    )
    parser.add_argument("--master", default="local-cluster[2,1,1024]", help="one that sees the temporary folder")
    options = parser.parse_args()
    print(f"Spark {pyspark.__version__}, {options.master}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    print(
        "| logs | groups | engine | wall s | CPU s | driver's Python MB | driver's JVM MB |", "|---" * 7 + "|", sep="\n"
    )
    with tempfile.TemporaryDirectory(prefix="rtp-benchmark-") as temporary:
        scratch = Path(temporary)
        environment = spark_environment(scratch)
        submit = [scratch / "spark/bin/spark-submit", "--master", options.master, "--conf", "spark.ui.enabled=false"]
        commands = {"spark": [*submit, SCRIPTS / "spark_train.py"], "local": [sys.executable, "-m", "rtp", "train"]}
        for count in options.logs:
            write_logs(logs := scratch / f"logs-{count}", count)
            models = {engine: scratch / f"{engine}-{count}.rtp" for engine in commands}
            for engine, command in commands.items():
                usage = measure([*command, logs, "-o", models[engine]], environment, scratch / "output")
                figures = " | ".join(f"{figure:.0f}" if figure else "" for figure in usage)
                print(f"| {count:,} | {-(-count // RUNS_PER_GROUP)} | {engine} | {figures} |", flush=True)
            if models["spark"].read_bytes() != models["local"].read_bytes():
                raise SystemExit("the two engines made different models")


if __name__ == "__main__":
    main()
