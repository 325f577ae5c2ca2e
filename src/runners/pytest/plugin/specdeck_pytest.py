"""A pytest plugin: tells specdeck what was collected, runs the tests that it picks, and reports on each."""

from __future__ import annotations

import inspect
import json
import os
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any

import pytest
import specdeck_origins

# This is in specdeck's temporary folder, beside the files that the two exchange.
FOLDER = Path(__file__).parent
ORDERS: dict[str, Any] = json.loads((FOLDER / "orders.json").read_text(encoding="utf-8"))
# In a proof, pytest stays running and takes orders, and has a folder of its own for that.
WORKER = os.environ.get("SPECDECK_WORKER")
pytest_plugins = ["specdeck_worker"] if WORKER else []
EVENTS = os.open(Path(WORKER or FOLDER, "events"), os.O_WRONLY | os.O_APPEND)
KEPT = 24 * 1024
# Bound now, because tests replace these.
dumps, write = json.dumps, os.write
# Bytecode would change the tree, and can outlive an edit made within the same second.
sys.dont_write_bytecode = sys.dont_write_bytecode or not WORKER


def skip_rewriting(config: pytest.Config) -> None:
    """pytest rewrites assertions only for their messages, and that takes most of the time of loading the tests."""
    from _pytest.assertion import rewrite

    usual = getattr(rewrite, "_rewrite_test", None)

    def load(file: Path, of: pytest.Config) -> tuple[os.stat_result, CodeType]:
        if of is not config:
            return usual(file, of)
        return os.stat(file), compile(file.read_bytes(), str(file), "exec", dont_inherit=True)

    if usual:
        # Such code must not get into pytest's cache, which other runs use.
        rewrite._rewrite_test, rewrite._write_pyc = load, lambda *_: False


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if os.environ.get("SPECDECK_PLAIN_ASSERTS"):
        skip_rewriting(early_config)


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
        self.retried: set[str] = set()
        self.collected: list[pytest.Item] = []
        self.begun: list[pytest.Item] = []
        # The fixtures that outlive one test, by their code.
        self.shared: dict[CodeType, str] = {}
        # What a worker adds to each result.
        self.details: Callable[[], dict[str, object]] = dict

    def test(self, nodeid: str, path: Path | None = None) -> dict[str, Any]:
        # xdist may add `@group`.
        name, bracket, parameters = re.sub(r"@[^\]]*$", "", nodeid.partition("::")[2]).partition("[")
        parts = name.split("::")
        parts[-1] += bracket + parameters
        return {"file": str(path) if path else self.file(nodeid), "parts": parts}

    def running(self, nodeid: str) -> dict[str, Any]:
        """An id does not tell the path of a file outside the rootdir. Only xdist's controller has nothing better."""
        return self.test(nodeid, self.begun[-1].path if self.begun and self.begun[-1].nodeid == nodeid else None)

    def file(self, nodeid: str) -> str:
        return str(self.root / nodeid.partition("::")[0])

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            emit("broken", file=self.file(report.nodeid), output=bounded(report.longreprtext))
        elif report.skipped:
            emit("file_skipped", file=self.file(report.nodeid), message=skip_reason(report))
        elif report.nodeid.endswith(".py"):
            emit("alive", group="")

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.collected.append(item)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if WORKER:
            return
        tests = [self.test(item.nodeid, item.path) for item in items]
        kept = set(map(identity, tests))
        for test in (self.test(item.nodeid, item.path) for item in self.collected):
            if identity(test) not in kept:
                emit("ended", test=test, verdict="skip", message="deselected by pytest's settings")
        emit("collected", tests=tests)
        choice, deadline = FOLDER / "choice.json", time.monotonic() + 60
        while not choice.exists() and time.monotonic() < deadline:
            time.sleep(0.005)
        chosen = set(map(identity, json.loads(choice.read_text(encoding="utf-8"))))
        items[:] = [item for item, test in zip(items, tests) if identity(test) in chosen]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        self.begun.append(item)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> None:
        code = getattr(inspect.unwrap(fixturedef.func), "__code__", None)
        if code and fixturedef.scope != "function":
            self.shared[code] = fixturedef.argname

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        """pytest lays a shared fixture's failed teardown on the test that ran last, and not on those that used it."""
        if call.when != "teardown" or not call.excinfo:
            return
        for name in {self.shared[code] for code in frames(call.excinfo.value) if code in self.shared}:
            message = bounded(f"in teardown of {name}: {call.excinfo.exconly()}")
            for user in (item for item in self.begun[:-1] if name in getattr(item, "fixturenames", ())):
                emit("ended", test=self.test(user.nodeid, user.path), verdict="fail", message=message)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if not self.is_worker:
            emit("started", group="", test=self.running(nodeid))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.is_worker:
            return
        if report.outcome == "rerun":
            self.retried.add(report.nodeid)
        if report.when == "setup":
            self.reports.pop(report.nodeid, None)
        reports = self.reports.setdefault(report.nodeid, [])
        reports.append(report)
        # xdist reports a crashed worker in no phase.
        if report.when not in ("setup", "call") and all(each.outcome != "rerun" for each in reports):
            del self.reports[report.nodeid]
            printed = "".join(f"\n--- {title} ---\n{text}" for title, text in report.sections)
            output = bounded("\n".join(each.longreprtext for each in reports if each.failed) + printed)
            millis = round(1000 * sum(each.duration for each in reports))
            fields = {"output": output, "millis": millis, "was_retried": report.nodeid in self.retried, **self.details()}
            emit("ended", group="", test=self.running(report.nodeid), **fields, **outcome(reports))

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        specdeck_origins.FINDER.note_loaded()
        if not self.is_worker and exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            emit("failure_explained")
        if not self.is_worker and exitstatus in (0, 1, 5):
            emit("finished")


def identity(test: dict[str, Any]) -> tuple[str, ...]:
    return (test["file"], *test["parts"])


def frames(error: BaseException) -> Iterator[CodeType]:
    yield from (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
    for inner in getattr(error, "exceptions", ()):
        yield from frames(inner)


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


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> None:
    """Earlier runs do not choose the tests, and a few tests need not cover the whole project."""
    config.option.lf = config.option.stepwise = False
    coverage = config.pluginmanager.get_plugin("_cov")
    if coverage:
        coverage.options.cov_fail_under = 0


def pytest_configure(config: pytest.Config) -> None:
    # A file that a selector names is collected even outside `testpaths`.
    usual = [Path(argument).resolve() for argument in config.args]
    for file in ORDERS["files"]:
        if not any(folder in (Path(file).resolve(), *Path(file).resolve().parents) for folder in usual):
            config.args = [*config.args, file]
    config.pluginmanager.register(Reporter(config), "specdeck-reporter")
