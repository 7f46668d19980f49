"""Snakemake: benchmark files, joined with the metadata of their working directory."""

from collections.abc import Iterator

from ...errors import ParseError
from ...files import LogFile
from ...schema import Record
from ...sources import Source
from ...system import Bundle, System
from .benchmarks import Benchmark, is_benchmark, read_benchmarks
from .folders import BENCHMARK, DATABASE, METADATA, by_working_directory, working_directory
from .metadata import Output, is_database, is_metadata, jobs_of, read_database, read_metadata
from .tasks import NAME, tasks_and_run


def recognise(file: LogFile, head: bytes) -> str | None:
    if is_benchmark(head):
        return BENCHMARK
    if is_metadata(file, head):
        return METADATA
    return DATABASE if is_database(head) else None


def read(bundle: Bundle) -> Iterator[Record]:
    root = working_directory(bundle)
    benchmarks: list[Benchmark] = []
    outputs: list[Output] = []
    for file in bundle:
        before, remark = len(benchmarks) + len(outputs), None
        try:
            if file.kind == BENCHMARK:
                found, bad_lines = read_benchmarks(file, file.path.removeprefix(root).lstrip("/"))
                benchmarks += found
                remark = f"lines that are damaged or cut off: {bad_lines}" if bad_lines else None
            else:
                outputs += read_metadata(file) if file.kind == METADATA else read_database(file)
        except (OSError, ParseError) as error:
            yield Source(path=file.path, outcome="failed", reason=str(error))
            continue
        if len(benchmarks) + len(outputs) == before:
            yield Source(path=file.path, outcome="skipped", reason=remark or "it records no job")
        elif remark:
            yield Source(path=file.path, outcome="parsed", reason=remark)
    yield from tasks_and_run(benchmarks, jobs_of(outputs), root)


SYSTEM = System(
    name=NAME,
    looks_for="Snakemake benchmark files and .snakemake metadata",
    recognise=recognise,
    bundle=by_working_directory,
    read=read,
)
