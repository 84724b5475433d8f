import os
import re
import signal
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings
from xdist.scheduler import LoadFileScheduling

from hearaid.children import cores

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
# Under `nohup` or `&` these are ignored, also by the programs that tests send them to. A handler is not inherited.
for number in signal.Signals:
    if number.name in ("SIGINT", "SIGHUP") and signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_xdist_auto_num_workers(config):
    """Only the whole suite repays the workers' start. It gets one more than the cores, since many tests wait."""
    return 0 if config.args_source == pytest.Config.ArgsSource.ARGS else min(cores() + 1, 6)


def pytest_xdist_make_scheduler(config, log):
    """Each file runs on one worker, and so do all that start JACK, whose servers share a registry and a database."""

    class Scheduling(LoadFileScheduling):
        def _split_scope(self, nodeid):
            return scope(super()._split_scope(nodeid))

    @cache
    def scope(file):
        text = (config.rootpath / file).read_text("utf-8")
        return "jack" if re.search(r"start_jack|jack_rig import .*Server", text) else file

    return Scheduling(config, log)


@pytest.fixture(scope="session", autouse=True)
def workers_folder(tmp_path_factory):
    """The user folder of the fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEARAID_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(autouse=True)
def user_folder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HEARAID_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "scenes").is_dir():
        pytest.skip("needs the test scenes in ../shared")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"no test may skip in CI: {report.longrepr}"
    return report
