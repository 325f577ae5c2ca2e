"""The part of the plugin that waits for specdeck's orders, and runs each in a fork of its own.

There are two servers. The first has only imported pytest, and takes the orders that need the project loaded afresh.
The second is a fork of the first that has collected the tests. Neither runs a test, so no order sees what another left
in memory.
"""

from __future__ import annotations

import gc
import itertools
import json
import os
import signal
import stat
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from opcode import opmap
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn, cast

import pytest
import specdeck_origins
from specdeck_pytest import ORDERS, Reporter, emit, identity
from specdeck_switch import SWITCHES

if TYPE_CHECKING:
    Order = dict[str, Any]

FOLDER = Path(os.environ["SPECDECK_WORKER"])
ORDER = FOLDER / "order.json"
# Named pipes: specdeck writes a byte to the first when an order is waiting, and waits for one from the second.
ORDER_BELL, IDLE_BELL = os.open(FOLDER / "order-bell", os.O_RDONLY), os.open(FOLDER / "idle-bell", os.O_WRONLY)
# Through these the second server says whether it takes orders, and the first wakes it for one.
(FROM_SECOND, TO_FIRST), (FROM_FIRST, TO_SECOND) = os.pipe(), os.pipe()
# The scopes that every test shares. specdeck knows them by these numbers.
LOADING, LASTING = 1, 2
# The test files to collect and their folders. With none, all are collected.
WANTED = {path for file in ORDERS["files"] for path in (Path(file).resolve(), *Path(file).resolve().parents)}
# Bound now, because tests replace these.
leave, now = os._exit, time.perf_counter


def check_syntax() -> None:
    for file in json.loads(Path(__file__).with_name("files.json").read_bytes()):
        try:
            compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)
        except SyntaxError as error:
            emit("unparsable", file=file, line=error.lineno or 0)
            leave(1)


def serve(bell: int, is_mine: Callable[[Order], bool]) -> Order:
    """Runs each order that is meant for this server in a fork, and returns only there."""
    gc.freeze()
    os.write(IDLE_BELL, b".")
    while os.read(bell, 1):
        order: Order = json.loads(ORDER.read_bytes())
        if order["stop"]:
            break
        if not is_mine(order):
            os.write(TO_SECOND, b".")
        elif run_in_fork(order):
            return order
    leave(0)


def run_in_fork(order: Order) -> bool:
    """Returns at once in the child. The parent waits for it, and ends what it left running."""
    child = os.fork()
    # Elsewhere specdeck could not find a group other than the worker's, to end it after a hang.
    has_own_group = sys.platform == "linux"
    if not child:
        if has_own_group:
            os.setpgid(0, 0)
        SWITCHES.enter(LOADING, order["mutant"])
        return True
    # Without a group, what the fork started would outlive it. So there specdeck ends the whole worker.
    usual = signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.setitimer(signal.ITIMER_REAL, order["seconds"] if has_own_group else 0)
    status = os.waitpid(child, 0)[1]
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, usual)
    if has_own_group:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child, signal.SIGKILL)
    emit("done", crashed=status != 0)
    os.write(IDLE_BELL, b".")
    return False


def open_files() -> set[tuple[int, int]]:
    found = []
    for name in os.listdir("/dev/fd"):
        with suppress(OSError):
            found.append(os.fstat(int(name)))
    return {(file.st_dev, file.st_ino) for file in found if not stat.S_ISCHR(file.st_mode)}


def widen(scope: int) -> int:
    """Later tests use, without running it again, what an import, a cached function or a setter of a global made."""
    frame: FrameType | None = sys._getframe(2)
    while frame and scope > LASTING and not frame.f_globals.get("__name__", "").startswith("_pytest."):
        code = frame.f_code
        is_cached = "cache" in type(frame.f_globals.get(code.co_name)).__name__
        if is_cached or code.co_name == "_find_and_load" or opmap["STORE_GLOBAL"] in code.co_code[::2]:
            return LASTING
        frame = frame.f_back
    return scope


class Worker:
    def __init__(self, order: Order | None) -> None:
        # The second server has no order yet.
        self.order = order
        self.started = now()
        self.files_at_start: set[tuple[int, int]] = set()
        self.scopes = itertools.count(LASTING + 1)
        self.fixture_scopes: dict[str, int] = {}
        self.requested: list[str] = []
        self.has_failed = False
        self.seconds_in_shared_fixtures = 0.0

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        if self.order and self.order["tests"]:
            session.config.args = list(dict.fromkeys(test["file"] for test in self.order["tests"]))

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """`None` leaves it to the project's own rules."""
        is_unwanted = collection_path.name != "__init__.py" and collection_path.resolve() not in WANTED
        return True if WANTED and is_unwanted else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, None]:
        """What a shared fixture reaches counts for every test that uses it."""
        if fixturedef.scope == "function":
            yield
            return
        outer, started = SWITCHES.scope, now()
        SWITCHES.enter(self.fixture_scopes.setdefault(fixturedef.argname, next(self.scopes)))
        yield
        SWITCHES.enter(outer)
        self.seconds_in_shared_fixtures += now() - started

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.has_failed |= report.failed

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        self.reporter = cast(Reporter, session.config.pluginmanager.get_plugin("specdeck-reporter"))
        items = {identity(self.reporter.test(item.nodeid, item.path)): item for item in session.items}
        order = self.order or self.serve()
        if order["tests"]:
            names = map(identity, order["tests"])
            self.run([items[name] for name in names if name in items], stops_at_a_failure=True)
        else:
            SWITCHES.widen = widen
            self.run(session.items, stops_at_a_failure=False)
            specdeck_origins.FINDER.note_loaded()
        # Fixtures may hold things outside this process.
        with suppress(Exception):
            session._setupstate.teardown_exact(None)
        leave(0)

    def serve(self) -> Order:
        # A fork has no threads, and shares each open file and connection with the forks before it.
        can_fork = threading.active_count() == 1 and open_files() <= self.files_at_start
        emit("ready", units=[""], millis=1000 * (now() - self.started))
        os.write(TO_FIRST, b"y" if can_fork else b"n")
        return serve(FROM_FIRST, lambda _: True) if can_fork else leave(0)

    def run(self, items: list[pytest.Item], stops_at_a_failure: bool) -> None:
        for item, following in zip(items, [*items[1:], None]):
            scope, self.seconds_in_shared_fixtures = next(self.scopes), 0.0
            self.reporter.details = partial(self.details, item, scope, now())
            SWITCHES.enter(scope)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if stops_at_a_failure and self.has_failed:
                return

    def details(self, item: pytest.Item, scope: int, started: float) -> dict[str, object]:
        # A test may have asked for fixtures that it does not declare.
        fixtures = {*getattr(item, "fixturenames", ()), *self.requested}
        scopes = {LOADING, LASTING, scope, *(self.fixture_scopes.get(name, scope) for name in fixtures)}
        return {"scopes": sorted(scopes), "millis": 1000 * max(now() - started - self.seconds_in_shared_fixtures, 0)}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        self.requested = list(getattr(getattr(item, "_request", None), "fixturenames", ()))


@pytest.hookimpl(hookwrapper=True, tryfirst=True, specname="pytest_load_initial_conftests")
def pytest_turn_coverage_off(early_config: pytest.Config) -> Generator[None, object, None]:
    early_config.known_args_namespace.cov_source = []
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests() -> None:
    """By now pytest has opened the files that capture output, and has loaded none of the project's code."""
    WORKER.files_at_start = open_files()


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, None]:
    """All tests run in this process, whatever ran before. Nobody reads the tracebacks, so they are the cheap kind."""
    vars(config.option).update(numprocesses=0, dist="no", lf=False, stepwise=False, tbstyle="native")
    config.option.basetemp = str(FOLDER / "pytest")
    config.pluginmanager.register(WORKER)
    yield


def start() -> Order | None:
    """Returns only in a fork: with no order in the second server, and else with the order to run."""
    check_syntax()
    if not os.fork():
        os.close(TO_SECOND)
        SWITCHES.enter(LOADING)
        return None
    os.close(TO_FIRST)
    second_takes_orders = os.read(FROM_SECOND, 1) or leave(1)
    return serve(ORDER_BELL, lambda order: order["fresh"] or second_takes_orders == b"n")


WORKER = Worker(start())
