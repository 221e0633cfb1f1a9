"""An explorer and a problem's mathematics, in a real JupyterLab under headless Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import workbench

sync_api = pytest.importorskip("playwright.sync_api")
nbformat = pytest.importorskip("nbformat")
pytest.importorskip("jupyterlab")
pytest.importorskip("ipywidgets")

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
BROWSER = next(filter(None, map(shutil.which, (os.environ.get("CHROMIUM", ""), *BROWSERS))), None)
pytestmark = pytest.mark.skipif(
    BROWSER is None, reason=f"no browser: put one of {', '.join(BROWSERS)} on PATH, or set CHROMIUM"
)

PATIENCE = 120  # seconds, which only a failure uses up
CELLS = [
    "import workbench as wb\nwb.LEMLProblem([[0, 0], [0, 1], [1, 0]], [[0, 1, 2]])",
    "from workbench.explorers import SetFunctionExplorer\nSetFunctionExplorer()",
]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}


def isolated_environment(home):
    """Jupyter's folders under `home`, so that the user's settings and kernels play no part."""
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    folders += ("JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    for name, values in SETTINGS.items():
        path = home / "JUPYTERLAB_SETTINGS_DIR" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    environment = os.environ | {name: str(home / name) for name in folders}
    environment.pop("MPLBACKEND", None)
    return environment | {
        "JUPYTER_TOKEN": secrets.token_hex(16),
        "PYTHONPATH": str(Path(workbench.__file__).parents[1]),
    }


@pytest.fixture
def notebook_url(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "explore.ipynb")
    environment = isolated_environment(tmp_path)
    command = [
        *(
            sys.executable,
            "-m",
            "jupyterlab",
            "--no-browser",
            "--allow-root",
            "--expose-app-in-browser",
        ),
        *("--ip=127.0.0.1", "--port=0", "--LabApp.news_url=None"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    log = tmp_path / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            command, cwd=tmp_path, env=environment, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + PATIENCE
        while "is running at" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        (record,) = (tmp_path / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        port = json.loads(record.read_text())["port"]
        yield f"http://127.0.0.1:{port}/lab/tree/explore.ipynb?token={environment['JUPYTER_TOKEN']}"
    finally:
        server.terminate()
        try:
            server.wait(20)
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()


@pytest.fixture
def page():
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=BROWSER,
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
            args=[
                "--disable-background-networking",
                "--disable-component-update",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
        )
        page = browser.new_page(viewport={"width": 1400, "height": 1300})
        page.set_default_timeout(PATIENCE * 1000)
        yield page
        browser.close()


def run_all_cells(page, url):
    page.goto(url)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
    )
    page.evaluate("void window.jupyterapp.commands.execute('notebook:run-all-cells')")


def test_a_slider_changes_the_output_and_mathematics_renders_offline(notebook_url, page):
    run_all_cells(page, notebook_url)
    picture = page.locator("img.widget-image[src]")
    before = picture.screenshot()
    report = page.locator(".widget-html-content")
    assert "no:" not in report.inner_text()

    slider = page.locator(".widget-slider", has_text="f({0, 1})")
    track = slider.locator(".noUi-base")
    slider.locator(".noUi-handle").drag_to(track, target_position={"x": 15, "y": 1}, force=True)
    report.get_by_text("not monotone").wait_for()
    assert picture.screenshot() != before

    page.locator(".jp-OutputArea mjx-container").wait_for()
    assert page.locator("mjx-merror").count() == 0
