"""Tells specdeck which tests unittest has loaded, runs the ones that it picks, and reports on each.

It takes over where a suite is called with a result, which every runner does: unittest's, Django's, and their heirs.
"""

from __future__ import annotations

import atexit
import json
import os
import re
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import specdeck_origins  # type: ignore[import-not-found, unused-ignore]

FOLDER = Path(__file__).parent
EVENTS = os.open(FOLDER / "events", os.O_WRONLY | os.O_APPEND)
KEPT = 24 * 1024
# The worktrees inside the project, whose tests a search may find too.
LEFT_OUT = tuple(folder + os.sep for folder in json.loads(os.environ["SPECDECK_UNITTEST"]))
# Bound now, because tests replace these.
dumps, write, getpid = json.dumps, os.write, os.getpid
call_suite = unittest.BaseTestSuite.__call__
# Bytecode would change the tree, and can outlive an edit made within the same second.
sys.dont_write_bytecode = True


def emit(event: str, **fields: object) -> None:
    write(EVENTS, (dumps({"event": event, **fields}) + "\n").encode())


def bounded(text: str) -> str:
    text = text if len(text) <= 2 * KEPT else f"{text[:KEPT]}\n[…]\n{text[-KEPT:]}"
    return text.encode(errors="replace").decode()


def tests_in(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from tests_in(test) if isinstance(test, unittest.BaseTestSuite) else [test]


def keep_only(suite: Any, kept: set[int]) -> None:
    suite._tests = [test for test in suite if isinstance(test, unittest.BaseTestSuite) or id(test) in kept]
    for inner in suite:
        if isinstance(inner, unittest.BaseTestSuite):
            keep_only(inner, kept)


def described(test: Any) -> dict[str, Any]:
    kind = type(test)
    if hasattr(test, "_dt_test"):
        return {"file": test._dt_test.filename or ".", "parts": [test.id()]}
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if not file or kind.__module__ == "unittest.case" or not hasattr(test, "_testMethodName"):
        return {"file": ".", "parts": [test.id()]}
    return {"file": os.path.abspath(file), "parts": [kind.__name__, test._testMethodName]}


def identity(test: dict[str, Any]) -> tuple[str, ...]:
    return (test["file"], *test["parts"])


def file_of_module(name: str) -> str:
    places = (Path(folder or ".", *name.split(".")) for folder in sys.path)
    found = (path for place in places for path in (Path(f"{place}.py"), place) if path.exists())
    return os.path.abspath(next(found, "."))


def failure(error: Any, lead: str = "") -> dict[str, object]:
    kind, value, trace = error
    frames = [frame for frame in traceback.walk_tb(trace) if "__unittest" not in frame[0].f_globals]
    stack = traceback.StackSummary.extract(iter(frames))
    message = "".join(traceback.format_exception_only(kind, value)).strip()
    return {
        "verdict": "fail",
        "message": bounded(lead + message),
        "places": [f"{frame.filename}:{frame.lineno}" for frame in reversed(stack)],
        "output": bounded("".join(stack.format()) + message),
    }


class Reporter:
    def __init__(self) -> None:
        self.process: int | None = None
        self.is_running = False
        self.has_run_any = False
        self.tests: list[tuple[str, dict[str, Any]]] = []
        self.current: Any = None
        self.began = 0.0
        self.outcomes: list[dict[str, object]] = []

    def run(self, suite: Any, result: Any, *arguments: Any, **named: Any) -> Any:
        # A test may run a suite of its own.
        if self.is_running or self.process not in (None, getpid()):
            return call_suite(suite, result, *arguments, **named)
        # Only a test that runs in this process can be seen to hang, so Django's `--parallel` does not apply.
        if hasattr(suite, "subsuites"):
            suite = unittest.TestSuite(suite.subsuites)
        self.choose(suite)
        result.failfast = False
        self.is_running = True
        self.listen(result)
        returned = call_suite(suite, result, *arguments, **named)
        self.is_running = result.shouldStop
        self.has_run_any = self.has_run_any or result.testsRun > len(getattr(result, "skipped", ()))
        return returned

    def choose(self, suite: Any) -> None:
        tests = []
        for test in tests_in(suite):
            # The loader stands a test of its own in for a module that fails to load or skips itself.
            if type(test).__module__ != "unittest.loader":
                tests.append((test, described(test)))
            elif hasattr(test, "_exception"):
                emit("broken", file=file_of_module(test._testMethodName), output=bounded(str(test._exception)))
            else:
                why = getattr(getattr(test, test._testMethodName), "__unittest_skip_why__", "")
                emit("file_skipped", file=file_of_module(test._testMethodName), message=bounded(f"skipped: {why}"))
        tests = [(test, name) for test, name in tests if not name["file"].startswith(LEFT_OUT)]
        # specdeck chooses once. If a script runs further suites, they run whole.
        if self.process is None:
            self.process = getpid()
            # The processes that a test starts report nothing.
            os.environ.pop("SPECDECK_UNITTEST", None)
            emit("collected", tests=[name for _, name in tests])
            choice, deadline = FOLDER / "choice.json", monotonic() + 60
            while not choice.exists() and monotonic() < deadline:
                sleep(0.005)
            chosen = set(map(identity, json.loads(choice.read_text(encoding="utf-8"))))
            tests = [(test, name) for test, name in tests if identity(name) in chosen]
        keep_only(suite, {id(test) for test, _ in tests})
        self.tests = [(f"{type(test).__module__}.{type(test).__qualname__}", name) for test, name in tests]

    def listen(self, result: Any) -> None:
        def skip(test: Any, reason: str) -> None:
            self.add(test, {"verdict": "skip", "message": bounded(f"skipped: {reason}")})

        def subtest(test: Any, case: Any, error: Any) -> None:
            if error:
                self.add(test, failure(error, f"{case._subDescription()} "))

        listeners: dict[str, Callable[..., None]] = {
            "startTest": self.start,
            "stopTest": self.stop,
            "addSuccess": lambda test: self.add(test, {"verdict": "pass"}),
            "addError": lambda test, error: self.add(test, failure(error)),
            "addFailure": lambda test, error: self.add(test, failure(error)),
            "addSkip": skip,
            "addSubTest": subtest,
            "addExpectedFailure": lambda test, _: self.add(
                test, {"verdict": "skip", "message": "marked as expected to fail"}
            ),
            "addUnexpectedSuccess": lambda test: self.add(
                test, {"verdict": "fail", "message": "marked as expected to fail, but it passed"}
            ),
        }
        for name, listener in listeners.items():
            if hasattr(result, name):
                setattr(result, name, both(listener, getattr(result, name)))

    def start(self, test: Any) -> None:
        self.current, self.began, self.outcomes = test, monotonic(), []
        emit("started", group="", test=described(test))

    def stop(self, test: Any) -> None:
        if test is not self.current:
            return
        millis = 1000 * (monotonic() - self.began)
        for outcome in self.outcomes or [{"verdict": "uncertain", "message": "unittest gave no outcome"}]:
            emit("ended", group="", test=described(test), millis=millis, **outcome)
        self.current = None

    def add(self, test: Any, outcome: dict[str, object]) -> None:
        if type(test).__name__ == "_ErrorHolder":
            self.add_for_fixture(test.description, outcome)
        elif self.current is not None:
            self.outcomes.append(outcome)
        else:
            emit("ended", group="", test=described(test), **outcome)

    def add_for_fixture(self, description: str, outcome: dict[str, object]) -> None:
        """The outcome of a fixture, such as `setUpClass (shop.tests.CartTest)`, is that of each test that it serves."""
        found = re.fullmatch(r"(\w+) \((.*)\)", description)
        served = [name for kind, name in self.tests if found and found[2] in (kind, kind.rpartition(".")[0])]
        for name in served:
            emit("ended", group="", test=name, **{**outcome, "message": f"in {description}: {outcome['message']}"})
        if not served and outcome["verdict"] == "fail":
            emit("broken", file=".", output=outcome["output"])

    def finish(self) -> None:
        if self.process == getpid() and not self.is_running:
            specdeck_origins.FINDER.note_loaded()
            # From Python 3.12 on, a run without tests exits with a failure.
            if not self.has_run_any:
                emit("failure_explained")
            emit("finished")


def both(listener: Callable[..., None], original: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **named: Any) -> Any:
        listener(*arguments, *named.values())
        return original(*arguments, **named)

    return call


def run_suite(suite: Any, *arguments: Any, **named: Any) -> Any:
    return REPORTER.run(suite, *arguments, **named)


REPORTER = Reporter()
unittest.BaseTestSuite.__call__ = run_suite  # type: ignore[method-assign, assignment]
atexit.register(REPORTER.finish)
