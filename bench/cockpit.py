#!/usr/bin/env python3
"""Times the cockpit from outside, in a pseudo-terminal of 200×50, on Linux: cockpit.py BINARY

A frame's time runs from the key to the last byte of that frame. Each figure is a median unless it says otherwise.
"""

from __future__ import annotations

import fcntl
import os
import pty
import re
import select
import sqlite3
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

STARTS = 9
HIDE_CURSOR = b"\x1b[?25l"  # ends each frame
ESCAPE_CODE = re.compile(rb"\x1b\[[0-9;?]*[a-zA-Z]")
RUNNER = 'echo "<testsuite>$(for n in 0 1 2 3 4 5; do echo "<testcase name=\'case_$n\'/>"; done)</testsuite>" > "$1"\n'


class Repository:
    def __init__(self, binary: str, root: Path, contracts: int) -> None:
        self.binary, self.root = binary, root
        self.write("specdeck.toml", '[runners.all]\nkind = "junit"\ncommand = ["sh", "check.sh", "{report}"]\n')
        self.write("check.sh", RUNNER)
        steps = "  Given a value\n  When it is used\n  Then no error occurs\n"
        scenarios = "".join(f"Scenario: Case {n}\n  Test: case_{n}\n{steps}" for n in range(6))
        for n in range(contracts):
            head = f'spec: task\nname: "Bulk {n}"\n---\n## Intent\nKeep data.\n'
            bounds = f"## Boundaries\n### Allowed Changes\n- data/{n}/**\n"
            self.write(f"specs/t{n}.spec.md", f"{head}{bounds}## Completion Criteria\n{scenarios}")
            self.write(f"data/{n}/file.txt", f"{n}\n")
        self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "Start")

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def git(self, *args: str) -> None:
        settings = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
        subprocess.run(["git", *settings, *args], cwd=self.root, check=True)

    def record_runs(self, total: int) -> None:
        """One real run of each contract, copied within the ledger until there are `total`."""
        file = self.root / ".git/specdeck/ledger.sqlite"
        if not file.exists():
            with Session(self).open() as session:
                session.press(b"R")
                session.wait_for(b"passing", 600)
        with closing(sqlite3.connect(file)) as ledger, ledger:
            real = ledger.execute("SELECT count(DISTINCT contract) FROM runs").fetchone()[0]
            while (have := ledger.execute("SELECT max(id) FROM runs").fetchone()[0]) < total:
                for table, key in (("runs", "id"), ("checks", "run"), ("remarks", "run")):
                    columns = [row[1] for row in ledger.execute(f"PRAGMA table_info({table})")]
                    values = ", ".join(f"{name} + {have}" if name == key else name for name in columns)
                    ledger.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {key} <= {real}")


class Session:
    def __init__(self, repository: Repository) -> None:
        self.terminal, guest = pty.openpty()
        fcntl.ioctl(guest, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
        environment = {**os.environ, "TERM": "xterm-256color", "XDG_CONFIG_HOME": str(repository.root / ".git")}
        self.since, self.seen = time.perf_counter(), b""
        self.process = subprocess.Popen(
            [repository.binary], cwd=repository.root, env=environment, stdin=guest, stdout=guest, start_new_session=True
        )
        os.close(guest)
        # The header names the base once the standings are known.
        self.first_frame = self.wait_for(b"base")

    @contextmanager
    def open(self) -> Iterator[Session]:
        try:
            self.rest()
            yield self
        finally:
            self.process.terminate()
            self.process.wait()
            os.close(self.terminal)

    def read(self, patience: float) -> bool:
        if not select.select([self.terminal], [], [], patience)[0]:
            return False
        chunk = os.read(self.terminal, 1 << 16)
        if b"\x1b[c" in chunk:
            os.write(self.terminal, b"\x1b]10;rgb:ffff/ffff/ffff\x07\x1b]11;rgb:0000/0000/0000\x07\x1b[?62c")
        self.seen += chunk
        return True

    def wait_for(self, text: bytes, patience: float = 30) -> float:
        """Milliseconds from the last key to the end of the frame that shows `text`."""
        while not (self.seen.endswith(HIDE_CURSOR) and text in ESCAPE_CODE.sub(b"", self.seen)):
            if not self.read(patience):
                sys.exit(f"the cockpit never showed {text!r}")
        return (time.perf_counter() - self.since) * 1000

    def rest(self, quiet: float = 0.4) -> None:
        while self.read(quiet):
            pass

    def press(self, key: bytes) -> None:
        self.since, self.seen = time.perf_counter(), b""
        os.write(self.terminal, key)

    def frames(self, keys: bytes) -> str:
        times = []
        for key in keys:
            self.press(bytes([key]))
            while HIDE_CURSOR not in self.seen and b"\x1b[?25h" not in self.seen:
                self.read(30)
            times.append((time.perf_counter() - self.since) * 1000)
            self.rest(0.05)
        return f"{statistics.median(times):.1f} ms, slowest of {len(times)} {max(times):.1f} ms"

    def megabytes(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def report_start(what: str, repository: Repository) -> None:
    figures = []
    for _ in range(STARTS):
        with Session(repository).open() as session:
            figures.append((session.first_frame, session.megabytes()))
    took, memory = (statistics.median(column) for column in zip(*figures))
    print(f"first frame, {what}: {took:.0f} ms, {memory:.0f} MB", flush=True)


def report_diff(what: str, repository: Repository, name: str, before: str, after: str) -> None:
    repository.write(name, before)
    repository.git("add", "-A")
    repository.git("commit", "-q", "--allow-empty", "-m", "Before")
    repository.write(name, after)
    times = []
    for _ in range(STARTS):
        with Session(repository).open() as session:
            session.press(b"d\r")  # Enter goes into the diff, and opens a file that starts folded.
            times.append(session.wait_for(b"@@"))
            if len(times) == STARTS:
                scrolling = session.frames(b"j\x04l" * 20 + b"Gv\x15\x15gvnn]+-zzmm/none\rn")
    print(f"diff of {what}: shown in {statistics.median(times):.0f} ms; key to frame {scrolling}", flush=True)


def report_live(repository: Repository) -> None:
    times = []
    with Session(repository).open() as session:
        session.press(b"2")
        for attempt in range(STARTS):
            repository.write("check.sh", f"# {attempt}\nsleep 1\n{RUNNER}")
            session.rest()
            command = [repository.binary, "lifecycle", "specs/t0.spec.md"]
            session.press(b"")
            run = subprocess.Popen(command, cwd=repository.root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            times.append(session.wait_for("▶".encode()))
            while run.poll() is None:
                session.read(0.05)
    print(f"from starting `lifecycle` to its lane showing it: {statistics.median(times):.0f} ms", flush=True)


def report_branches(repository: Repository) -> None:
    for n in range(200):
        repository.git("switch", "-q", "-c", f"topic-{n}", "main")
        repository.write(f"data/{n}/file.txt", "changed\n")
        repository.git("commit", "-q", "-a", "-m", f"Change {n}")
    repository.git("switch", "-q", "main")
    times = []
    for _ in range(STARTS):
        session = Session(repository)
        times.append(session.wait_for(b"topic-"))
        with session.open():
            pass
    print(f"the inbox with 200 branches: {statistics.median(times):.0f} ms", flush=True)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    binary = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (Repository(binary, Path(scratch, str(size)), size) for size in (100, 1000))
        report_start("100 contracts", small)
        report_start("1,000 contracts", large)
        for runs in (10_000, 100_000):
            large.record_runs(runs)
            report_start(f"1,000 contracts, {runs:,} runs", large)
        with Session(large).open() as session:
            keys = b"j" * 30 + b"\x04Ggttzzff/lk 5\r\rjj\r1a23jjd1?jq"
            print(f"key to frame there: {session.frames(keys)}", flush=True)
        lines = [f"let value_{n} = compute({n}, \"text\");\n" for n in range(100_000)]
        edited = [line.replace("compute", "derive") for line in lines]
        report_diff("100,000 lines, all changed", small, "big.rs", "".join(lines), "".join(edited))
        sparse = [edited[n] if n % 5 == 0 else line for n, line in enumerate(lines)]
        report_diff("100,000 lines, every fifth changed", small, "big.rs", "".join(lines), "".join(sparse))
        minified = "f(1);" * 1_000_000
        report_diff("one line of 5 MB", small, "min.js", minified, minified + "g();")
        small.git("commit", "-q", "-a", "-m", "After")
        for files in (1000, 10_000):
            for n in range(files):
                small.write(f"data/{n % 100}/new-{n}.txt", f"{n}\n")
            report_start(f"100 contracts, {files:,} changed files", small)
        small.git("clean", "-q", "-f")
        report_live(small)
        report_branches(Repository(binary, Path(scratch, "branches"), 200))


if __name__ == "__main__":
    main()
