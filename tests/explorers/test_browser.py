"""Explorers, progress bars and mathematics, in a real JupyterLab under headless Chromium."""

import json
import os
import re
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
PANEL = "window.jupyterapp?.shell.currentWidget"
KERNEL = f"{PANEL}.sessionContext.session.kernel"
CELLS = [
    "import workbench as wb\nwb.LEMLProblem([[0, 0], [0, 1], [1, 0]], [[0, 1, 2]])",
    "from workbench.explorers import *\nSetFunctionExplorer()",
    "FrankWolfeExplorer(solver='fw', max_iter=300)",
    "LearningExplorer()",
    # This solve lasts until the test has seen its bar.
    """import os, time
def wait(state):
    while not os.path.exists("bar-seen"):
        time.sleep(0.05)
problem = wb.SCLMProblem([[0, 0], [0, 1], [1, 0]], [[0, 1, 2]])
print("ended", wb.solve(problem, "pairwise-fw", callback=wait).status)""",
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
    arguments = [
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
            arguments, cwd=tmp_path, env=environment, stdout=output, stderr=output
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
        page = browser.new_page(viewport={"width": 1400, "height": 2600})
        page.set_default_timeout(PATIENCE * 1000)
        sync_api.expect.set_options(timeout=PATIENCE * 1000)
        yield page
        browser.close()


def command(page, name):
    page.evaluate("name => void window.jupyterapp.commands.execute(name)", name)


def open_notebook(page, url):
    page.goto(url)
    page.wait_for_function(f"{PANEL}?.sessionContext?.kernelDisplayStatus === 'idle'")


def output_of(page, cell):
    return page.locator(".jp-CodeCell").nth(cell).locator(".jp-OutputArea")


def visible_text(output):
    return " ".join(output.inner_text().split())


def run_all_past_the_bar(page, folder):
    command(page, "notebook:run-all-cells")
    output = output_of(page, 4)
    output.get_by_text("pairwise-fw [00:").wait_for()
    (folder / "bar-seen").touch()
    output.get_by_text("ended").wait_for()
    assert visible_text(output) == "ended optimal"


def move_a_slider(output):
    picture = output.locator("img.widget-image[src]")
    before = picture.screenshot()
    assert "no:" not in visible_text(output)
    slider = output.locator(".widget-slider", has_text="f({0, 1})")
    track = slider.locator(".noUi-base")
    slider.locator(".noUi-handle").drag_to(track, target_position={"x": 15, "y": 1}, force=True)
    output.locator(".widget-html-content").get_by_text("not monotone").wait_for()
    assert picture.screenshot() != before


def step_and_play(output):
    number, track = output.locator("input[type=number]"), output.locator(".noUi-base")
    assert track.bounding_box()["width"] > 500
    output.locator(".noUi-handle").press("ArrowRight")
    sync_api.expect(number).to_have_value("1")
    button = output.locator(".widget-play button").first
    button.click()
    sync_api.expect(number).not_to_have_value(re.compile("^[0-3]$"))
    button.click()


def what_is_shown(output):
    """The one picture in view, and the rows of its report."""
    (picture,) = output.locator("img:visible").all()
    png = picture.evaluate("async img => [...await (await fetch(img.src)).bytes()]")
    return bytes(png), output.locator("tr:visible").all_inner_texts()


def settle(page):
    """Wait for the kernel to answer all that the widgets have sent, and what they held back."""
    for _ in range(3):
        page.evaluate(f"{KERNEL}.requestExecute({{code: '', silent: true}}).done.then(() => 0)")


def assert_only_stills(page, live):
    for cell, (picture, rows) in live.items():
        output = output_of(page, cell)
        output.locator("img:visible").wait_for()
        saved_picture, (*saved_rows, controls) = what_is_shown(output)
        assert saved_picture == picture and saved_rows == rows
        assert "Run the cell" in controls
    assert "widget" not in visible_text(page.locator(".jp-Notebook"))
    assert visible_text(output_of(page, 4)) == "ended optimal"


def test_explorers_move_and_survive_saving_restarting_and_reopening(notebook_url, page, tmp_path):
    open_notebook(page, notebook_url)
    run_all_past_the_bar(page, tmp_path)
    page.locator(".jp-OutputArea mjx-container").wait_for()
    assert page.locator("mjx-merror").count() == 0
    move_a_slider(output_of(page, 1))
    step_and_play(output_of(page, 2))
    settle(page)
    live = {cell: what_is_shown(output_of(page, cell)) for cell in (1, 2, 3)}
    assert "≤ optimum ≤" in live[2][1][0] and "≤ optimum ≤" in live[3][1][1]
    page.screenshot(path=tmp_path / "live.png")

    page.evaluate(f"{PANEL}.context.save()")
    page.evaluate(f"{KERNEL}.restart()")
    open_notebook(page, notebook_url)
    # By now JupyterLab has given the widgets up, and its message is there but out of view.
    sync_api.expect(page.get_by_text("model not found")).to_have_count(len(live))
    assert_only_stills(page, live)
    page.screenshot(path=tmp_path / "reopened.png")

    # A colleague's copy is not trusted, so it loses its styles and its widgets.
    notebook = nbformat.read(tmp_path / "explore.ipynb", 4)
    notebook.metadata.title = "This change voids the signature."
    nbformat.write(notebook, tmp_path / "explore.ipynb")
    open_notebook(page, notebook_url)
    page.get_by_text("SetFunctionExplorer(controls:").wait_for()
    assert_only_stills(page, live)
    page.screenshot(path=tmp_path / "untrusted.png")
