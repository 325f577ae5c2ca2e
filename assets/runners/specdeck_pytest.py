"""A pytest plugin: tells specdeck what was collected, runs the tests that it picks, and reports on each."""

from __future__ import annotations

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import pytest

# This is in specdeck's temporary folder, beside the files that the two exchange.
FOLDER = Path(__file__).parent
ORDERS: dict[str, Any] = json.loads((FOLDER / "orders.json").read_text(encoding="utf-8"))
EVENTS = os.open(FOLDER / "events", os.O_WRONLY | os.O_APPEND)
KEPT = 24 * 1024
# Bound now, because tests replace these.
dumps, write = json.dumps, os.write


def staged(entry: str) -> str:
    """An editable install points at the working copy, but it is the checkout that is judged."""
    home, root = ORDERS["home"] + os.sep, ORDERS["root"] + os.sep
    place = entry + os.sep
    if not place.startswith(home) or place.startswith(root):
        return entry
    twin = os.path.normpath(root + place[len(home) :])
    return twin if os.path.isdir(twin) else entry


sys.path[:] = [staged(entry) for entry in sys.path]
# Bytecode would change the tree, and can outlive an edit made within the same second.
sys.dont_write_bytecode = True


def emit(event: str, **fields: object) -> None:
    write(EVENTS, (dumps({"event": event, **fields}) + "\n").encode())


def bounded(text: str) -> str:
    text = text if len(text) <= 2 * KEPT else f"{text[:KEPT]}\n[…]\n{text[-KEPT:]}"
    return text.encode(errors="replace").decode()


def skip_reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return bounded("skipped: " + reason.replace("Skipped: ", "", 1))


class Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self.root = config.rootpath
        # Under xdist the workers collect, and the controller hears of every result.
        self.is_worker = hasattr(config, "workerinput")
        self.reports: dict[str, list[pytest.TestReport]] = {}

    def test(self, nodeid: str) -> dict[str, object]:
        name, bracket, parameters = nodeid.partition("::")[2].partition("[")
        parts = name.split("::")
        parts[-1] += bracket + parameters
        return {"file": self.file(nodeid), "parts": parts}

    def file(self, nodeid: str) -> str:
        return str(self.root / nodeid.partition("::")[0])

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            emit("broken", file=self.file(report.nodeid), output=bounded(report.longreprtext))
        elif report.skipped:
            emit("passed_over", file=self.file(report.nodeid), message=skip_reason(report))
        elif report.nodeid.endswith(".py"):
            emit("alive", lane="")

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        for item in items:
            emit("ended", test=self.test(item.nodeid), verdict="skip", message="deselected by pytest's settings")

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        tests = [self.test(item.nodeid) for item in items]
        emit("offered", tests=tests)
        choice, deadline = FOLDER / "choice.json", time.monotonic() + 60
        while not choice.exists() and time.monotonic() < deadline:
            time.sleep(0.005)
        chosen = {(test["file"], *test["parts"]) for test in json.loads(choice.read_text(encoding="utf-8"))}
        items[:] = [item for item, test in zip(items, tests) if (test["file"], *test["parts"]) in chosen]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if not self.is_worker:
            emit("started", lane="", test=self.test(nodeid))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.is_worker:
            return
        reports = self.reports.setdefault(report.nodeid, [])
        reports.append(report)
        # xdist reports a crashed worker in no phase.
        if report.when not in ("setup", "call"):
            del self.reports[report.nodeid]
            printed = "".join(f"\n--- {title} ---\n{text}" for title, text in report.sections)
            output = bounded("\n".join(each.longreprtext for each in reports if each.failed) + printed)
            millis = round(1000 * sum(each.duration for each in reports))
            emit("ended", lane="", test=self.test(report.nodeid), output=output, millis=millis, **outcome(reports))

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        if not self.is_worker and exitstatus in (0, 1, 5):
            emit("finished")


def outcome(reports: list[pytest.TestReport]) -> dict[str, object]:
    for report in reports:
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            message = crash.message if crash else report.longreprtext
            phase = f"in {report.when}: " if report.when in ("setup", "teardown") else ""
            return {"verdict": "fail", "message": bounded(phase + message), "places": places(report)}
    for report in reports:
        if hasattr(report, "wasxfail"):
            return {"verdict": "skip", "message": f"marked as expected to fail {report.wasxfail}".strip()}
        if report.skipped:
            return {"verdict": "skip", "message": skip_reason(report)}
    if any(report.when == "call" and report.passed for report in reports):
        return {"verdict": "pass"}
    return {"verdict": "uncertain", "message": "pytest set the test up and did not call it"}


def places(report: pytest.TestReport) -> list[str]:
    """Innermost first."""
    entries = getattr(getattr(report.longrepr, "reprtraceback", None), "reprentries", [])
    found = [getattr(entry, "reprfileloc", None) for entry in entries] + [getattr(report.longrepr, "reprcrash", None)]
    return [f"{place.path}:{place.lineno}" for place in reversed(found) if place]


def pytest_configure(config: pytest.Config) -> None:
    # A file that a selector names is collected even outside `testpaths`.
    usual = [Path(argument).resolve() for argument in config.args]
    for file in ORDERS["files"]:
        if not any(folder in (Path(file).resolve(), *Path(file).resolve().parents) for folder in usual):
            config.args = [*config.args, file]
    config.pluginmanager.register(Reporter(config))
