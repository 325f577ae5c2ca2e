"""The hooks of a probe. Each rewritten test file runs this file first, unless another one in its process has."""

from __future__ import annotations

import builtins
import os
import signal
import sys
import sysconfig
import zlib
from contextlib import suppress
from json import dumps, loads
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable
    from types import TracebackType

FOLDER = os.path.dirname(__file__)
# Bound now, because tests replace these.
open_file, read, write, close, getpid, set_timer = os.open, os.read, os.write, os.close, os.getpid, signal.setitimer
STANDARD_LIBRARY = sysconfig.get_path("stdlib")
TEST_TOOLS = {"pytest", "_pytest", "pytest_mock", "mock", "pretend", "freezegun", "hypothesis", "conftest"}
CALLS_OF_A_SITE, LONGEST_TEXT, MOST_ITEMS, DEEPEST = 40, 2000, 50, 5
SCALARS = (type(None), bool, int, float, str)


def shown(value: object) -> str:
    text = f"<{type(value).__name__}>"
    with suppress(Exception):
        text = repr(value)
    whole = text.encode(errors="replace")
    return whole.decode() if len(text) <= LONGEST_TEXT else f"{whole.decode()[:LONGEST_TEXT]}… ({zlib.crc32(whole):x})"


def encode(value: Any, others: list[object], depth: int = 0) -> object:
    kind = type(value)
    if value is None:
        return "null"
    if kind is bool:
        return {"bool": value}
    if kind is float or kind is int and value.bit_length() < 1000:
        return {kind.__name__: repr(value)}
    if kind is str and len(value) <= LONGEST_TEXT and value.encode(errors="replace").decode() == value:
        return {"text": value}
    if kind is bytes and len(value) <= LONGEST_TEXT:
        return {"bytes": value.decode("latin-1")}
    if kind in (list, tuple, dict) and len(value) <= MOST_ITEMS and depth < DEEPEST:
        if kind is dict:
            return {"map": [[encode(it, others, depth + 1) for it in entry] for entry in value.items()]}
        return {kind.__name__: [encode(item, others, depth + 1) for item in value]}
    others.append(value)
    return {"other": len(others) - 1}


def decode(value: Any, others: list[object]) -> Any:
    if value == "null":
        return None
    ((kind, content),) = value.items()
    readers: dict[str, Callable[[Any], object]] = {
        "int": int,
        "float": float,
        "bytes": lambda text: text.encode("latin-1"),
        "list": lambda items: [decode(item, others) for item in items],
        "tuple": lambda items: tuple(decode(item, others) for item in items),
        "map": lambda entries: {decode(key, others): decode(item, others) for key, item in entries},
        "other": others.__getitem__,
    }
    return readers[kind](content) if kind in readers else content


def is_under_test(function: object) -> bool:
    """Calls of the standard library, of test tools and of the tests' own helpers are set-up."""
    name = getattr(function, "__module__", None) or type(getattr(function, "__self__", function)).__module__
    file = getattr(sys.modules.get(name), "__file__", None) or STANDARD_LIBRARY
    is_standard = file.startswith(STANDARD_LIBRARY) and "-packages" not in file
    return not is_standard and name.split(".")[0] not in TEST_TOOLS and not name.split(".")[-1].startswith("test_")


class Probe:
    def __init__(self) -> None:
        self.process = 0
        self.order: dict[str, Any] | None = None
        self.counts: dict[int, int] = {}

    def begin(self, site: int) -> int | None:
        """Counts a use of the site, unless it is to be left alone. Each order runs in a process of its own."""
        if self.process != getpid():
            self.process, self.counts, self.order = getpid(), {}, None
            try:
                file = open_file(f"{FOLDER}/order", os.O_RDONLY)
            except FileNotFoundError:
                return None
            self.order = loads(read(file, 1 << 24))
            close(file)
        if self.order is None:
            return None
        nth = self.counts[site] = self.counts.get(site, -1) + 1
        return nth if nth < CALLS_OF_A_SITE else None

    def log(self, event: str, site: int, nth: int, **details: object) -> None:
        file = open_file(f"{FOLDER}/log", os.O_WRONLY | os.O_APPEND)
        write(file, f"{dumps({'event': event, 'site': site, 'nth': nth, **details})}\n".encode())
        close(file)

    def result(self, site: int, nth: int, value: object) -> None:
        try:
            fields = dict(object.__getattribute__(value, "__dict__"))
        except (AttributeError, TypeError):
            fields = {}
        public = {name: shown(it) for name, it in fields.items() if type(it) in SCALARS and str(name)[0] != "_"}
        self.log("result", site, nth, value=shown(value), fields=public)

    def error(self, site: int, nth: int, error: BaseException) -> None:
        frames, step = [], error.__traceback__
        while step:
            frames.append((step.tb_frame.f_code.co_filename, step.tb_lineno or 0))
            step = step.tb_next
        message = ", ".join(it.encode(errors="replace").decode() if type(it) is str else shown(it) for it in error.args)
        details = {"name": type(error).__name__, "message": message[:LONGEST_TEXT], "frames": frames[::-1][:MOST_ITEMS]}
        self.log("result", site, nth, error=details)

    def arguments(self, site: int, nth: int, given: list[Any], named: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        def encoded(others: list[object]) -> dict[str, object]:
            positional = [encode(it, others) for it in given]
            return {"positional": positional, "named": [[name, encode(it, others)] for name, it in named.items()]}

        variation = self.order and self.order["variation"]
        if variation and (variation["site"], variation["nth"]) == (site, nth):
            others: list[object] = []
            encoded(others)
            given = [decode(it, others) for it in variation["positional"]]
            named = {name: decode(it, others) for name, it in variation["named"]}
            # This ends the process if the input makes it spin, far sooner than specdeck's time limit would.
            set_timer(signal.ITIMER_PROF, 1.0)
        self.log("call", site, nth, written=[shown(it) for it in (*given, *named.values())], **encoded([]))
        return given, named

    def call(self, site: int, function: Any) -> Any:
        nth = self.begin(site)
        if nth is None:
            return function

        def hooked(*given: Any, **named: Any) -> Any:
            positional = list(given)
            if is_under_test(function):
                positional, named = self.arguments(site, nth, positional, named)
            else:
                self.log("call", site, nth)
            try:
                result = function(*positional, **named)
            except BaseException as error:
                self.error(site, nth, error)
                raise
            self.result(site, nth, result)
            return result

        return hooked

    def value(self, site: int, value: Any) -> Any:
        nth = self.begin(site)
        return value if nth is None else self.arguments(site, nth, [value], {})[0][0]

    def see(self, site: int, value: Any) -> Any:
        nth = self.begin(site)
        if nth is not None:
            self.result(site, nth, value)
        return value

    def check(self, site: int) -> Check:
        return Check(self, site)

    def assertion(self, site: int, operands: list[int], function: Any) -> Any:
        nth = self.begin(site)
        if self.order is None:
            return function

        def disarmed(*given: Any, **named: Any) -> None:
            for operand, value in zip(operands, given):
                self.see(operand, value)
            try:
                function(*given, **named)
            except AssertionError:
                self.result(site, nth or 0, False)
            except BaseException as error:
                self.error(site, nth or 0, error)
                raise
            else:
                self.result(site, nth or 0, True)

        return disarmed


class Check:
    """Stands for one `assert`. Operators run the project's code too, so it also sees their errors."""

    def __init__(self, probe: Probe, site: int) -> None:
        self.probe, self.site, self.nth = probe, site, probe.begin(site)

    def __enter__(self) -> Callable[[object], None]:
        return self.checked

    def checked(self, value: object) -> None:
        if self.probe.order is None and not value:
            raise AssertionError
        if self.nth is not None:
            self.probe.result(self.site, self.nth, value)

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        if error and self.nth is not None:
            self.probe.error(self.site, self.nth, error)


vars(builtins).setdefault("_specdeck_probe", Probe())
