"""Runs the gene-expression workflow and replaces sample_logs/snakemake with its logs. Use an idle machine."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
WORKFLOW = SCRIPTS / "gene_expression"
LOG_FOLDERS = ("benchmarks", ".snakemake/metadata")


def run_workflow(work: Path) -> None:
    options = ["--snakefile", WORKFLOW / "Snakefile", "--directory", work, "--cores", "2", "--benchmark-extended"]
    subprocess.run([sys.executable, "-m", "snakemake", *options, "--quiet", "rules", "host"], check=True)


def publish(work: Path, output: Path) -> None:
    neutral = {sys.executable: "python", f"{WORKFLOW}/": "", f"'{tempfile.gettempdir()}'": "'/tmp'"}
    shutil.rmtree(output, ignore_errors=True)
    for folder in LOG_FOLDERS:
        shutil.copytree(work / folder, output / folder)
    for log in filter(Path.is_file, output.rglob("*")):
        text = log.read_text(encoding="utf-8")
        for local, replacement in neutral.items():
            text = text.replace(local, replacement)
        log.write_text(text, encoding="utf-8")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run_workflow(Path(scratch))
        publish(Path(scratch), SCRIPTS.parent / "sample_logs" / "snakemake")


if __name__ == "__main__":
    main()
