#!/usr/bin/env python3
"""Times `specdeck guard` against each test tool run directly: runners.py BINARY [TOOL...]

Each suite has 200 tests in 20 files, bound to 200 scenarios in 20 contracts. The tests sleep, so that a suite takes
at least five seconds. pytest and go come from PATH, and vitest and jest from SPECDECK_TEST_NODE_MODULES.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

FILES, TESTS_IN_A_FILE, PAIRS, LIMIT = 20, 10, 5, 1.3


@dataclass(frozen=True)
class Suite:
    direct: list[str]
    manifests: dict[str, str]
    path: Callable[[int], str]
    header: str
    name: Callable[[int, int], str]
    test: Callable[[str], str]


def node_suite(tool: str, flags: list[str], header: str) -> Suite:
    return Suite(
        [f"node_modules/.bin/{tool}", *flags],
        {"package.json": f'{{"devDependencies": {{"{tool}": "*"}}}}'},
        lambda file: f"src/part{file}.test.js",
        header,
        lambda file, test: f"part {file} handles case {test}",
        lambda name: f"test('{name}', async () => expect(await new Promise((r) => setTimeout(r, 25, 1))).toBe(1));\n",
    )


SUITES = {
    "pytest": Suite(
        ["pytest", "-q"],
        {"pytest.ini": "[pytest]\n"},
        lambda file: f"tests/test_part{file}.py",
        "import time\n",
        lambda file, test: f"test_part{file}_case{test}",
        lambda name: f"def {name}():\n    assert time.sleep(0.025) is None\n",
    ),
    "vitest": node_suite("vitest", ["run"], "import { expect, test } from 'vitest';\n"),
    "jest": node_suite("jest", [], ""),
    "go": Suite(
        ["go", "test", "-count=1", "./..."],
        {"go.mod": "module example.com/bench\n\ngo 1.21\n"},
        lambda file: f"pkg{file % 4}/part{file}_test.go",
        'package pkg\nimport ("testing"; "time")\n',
        lambda file, test: f"TestPart{file}Case{test}",
        lambda name: f"func {name}(t *testing.T) {{ time.Sleep(50 * time.Millisecond); if false {{ t.Fail() }} }}\n",
    ),
}


def contract(file: int, names: list[str]) -> str:
    steps = '  Given a suite\n  When it runs\n  Then the result is "ok"\n'
    scenarios = "\n".join(f"Scenario: Case {number}\n  Test: {name}\n{steps}" for number, name in enumerate(names))
    return f'spec: task\nname: "Part {file}"\n---\n\n## Intent\n\nBe timed.\n\n## Completion Criteria\n\n{scenarios}'


def create(root: Path, suite: Suite) -> None:
    files = {".gitignore": "node_modules\n__pycache__\n", **suite.manifests}
    for file in range(FILES):
        names = [suite.name(file, test) for test in range(TESTS_IN_A_FILE)]
        files[suite.path(file)] = suite.header + "".join(map(suite.test, names))
        files[f"specs/part{file}.spec.md"] = contract(file, names)
    for path, text in files.items():
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_text(text)
    if "package.json" in files:
        (root / "node_modules").symlink_to(os.environ["SPECDECK_TEST_NODE_MODULES"])
    author = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    for arguments in (["init", "-qb", "main"], ["add", "-A"], [*author, "commit", "-qm", "Start"]):
        subprocess.run(["git", *arguments], cwd=root, check=True)


def seconds(root: Path, command: list[str]) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - started


def measure(binary: str, tool: str) -> float:
    suite = SUITES[tool]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        create(root, suite)
        # The first pair warms the caches.
        pairs = [(seconds(root, suite.direct), seconds(root, [binary, "guard"])) for _ in range(PAIRS + 1)][1:]
    direct, guard = (statistics.median(column) for column in zip(*pairs))
    ratios = sorted(ours / theirs for theirs, ours in pairs)
    ratio = statistics.median(ratios)
    print(f"{tool:7} direct {direct:.2f} s  guard {guard:.2f} s  ratio {ratio:.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})")
    return ratio


def main() -> int:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(SUITES):
        sys.exit(__doc__)
    ratios = [measure(str(Path(sys.argv[1]).resolve()), tool) for tool in sys.argv[2:] or SUITES]
    return 0 if max(ratios) <= LIMIT else 1


if __name__ == "__main__":
    sys.exit(main())
