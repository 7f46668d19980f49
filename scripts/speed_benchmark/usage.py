"""What a whole process costs, its children included. Linux only."""

import json
import os
import subprocess
import sys
import time
from typing import NamedTuple


class Usage(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float
    """Of the largest process."""


def measure(*command: object, cores: int = 0) -> Usage:
    """A process inherits its parent's peak memory, so a small one, this file, starts the command."""
    done = subprocess.run(
        [sys.executable, "-S", __file__, str(cores), *map(str, command)], capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return Usage(*json.loads(done.stdout))


def _run(cores: int, command: list[str]) -> None:
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    print(json.dumps([usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6]))
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    _run(int(sys.argv[1]), sys.argv[2:])
