import os
import subprocess
import sys

import pytest


@pytest.fixture
def command(tmp_path):
    (tmp_path / "runs.csv").write_text("app,cores,runtime_s\nnächtlich,2,60\n", encoding="utf-8")
    return [sys.executable, "-m", "rtp", "predict", tmp_path / "runs.csv"]


def test_a_closed_pipe_is_not_the_answer_no(command):
    read, write = os.pipe()
    os.close(read)
    done = subprocess.run(command, stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (done.returncode, b"Traceback" in done.stderr) == (141, False)


def test_any_name_prints_in_an_ascii_locale(command):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "nächtlich" in subprocess.check_output([*command, "--csv"], env=ascii_only).decode()
