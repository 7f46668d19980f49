"""Makes docs/images/report.png: the top of the report on the sample Spark logs. It needs chromium on PATH."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    report = Path(folder, "report.html")
    subprocess.run([sys.executable, "-m", "rtp", "report", ROOT / "sample_logs/spark", "-o", report], check=True)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    page = browser.new_page(offline=True, viewport={"width": 1360, "height": 900})
    page.goto(report.as_uri())
    two_rows = page.evaluate("document.querySelectorAll('.card')[2].getBoundingClientRect().bottom")
    page.set_viewport_size({"width": 1360, "height": round(two_rows) + 12})
    page.wait_for_timeout(500)  # the plots are laid out again
    page.screenshot(path=ROOT / "docs/images/report.png")
