"""Has each Python process of a test run import the project from the tested tree, and notes any module that it cannot.

It imports next to nothing, since a test may check what a fresh process has loaded. It binds the functions that it
needs at once, since a test may replace them.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    ModuleSpec,
    PathFinder,
    SourceFileLoader,
)
from io import FileIO
from os import listdir, stat
from os.path import basename, dirname, exists, isdir, isfile, islink, join, realpath

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from types import ModuleType
    from typing import Any

FOLDER = dirname(__file__)
STANDARD_LIBRARY = dirname(realpath(os.__file__))
INSTALL_FOLDERS = ("site-packages", "dist-packages")
# Where a project keeps its top-level packages.
SOURCE_FOLDERS = ("src", "", "lib", "python")


def read(*path: str) -> str:
    try:
        with FileIO(join(*path)) as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def listing(folder: str) -> list[str]:
    try:
        return listdir(folder)
    except OSError:
        return []


def is_within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def plain_name(name: str) -> str:
    return name.lower().replace("-", "_").replace(".", "_")


CHECKOUTS = read(FOLDER, "checkouts").split("\0")
ROOT, *OTHER_CHECKOUTS = CHECKOUTS
# Each line has a distribution's name, which may be empty, and the folder of its manifest.
PROJECTS = [
    (plain_name(line.partition(" ")[0]), line.partition(" ")[2]) for line in read(FOLDER, "projects").splitlines()
]
SOURCES = [join(folder, source) for _, folder in PROJECTS for source in SOURCE_FOLDERS]


class Installed:
    """Tells which files of one site-packages folder are copies of the project's."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.distributions = [name for name in listing(folder) if name.endswith((".dist-info", ".egg-info"))]
        names = {name for name, _ in PROJECTS}
        self.own = [
            each for each in self.distributions if plain_name(each.rpartition(".")[0].partition("-")[0]) in names
        ]
        self.own_files = {file for each in self.own for file in self.copies_in(each)}
        self.top_names = {name for source in SOURCES for name in listing(source)}

    def record(self, distribution: str) -> str:
        return read(self.folder, distribution, "RECORD")

    def copies_in(self, distribution: str) -> list[str]:
        files = [line.partition(",")[0] for line in self.record(distribution).splitlines()]
        source = read(self.folder, distribution, "direct_url.json")
        if '"editable":true' not in source.replace(" ", ""):
            return [file for file in files if not file.startswith(("__editable__", "_editable_"))]
        # An editable install holds its import hook, and at most what was compiled in the checkout that it leads to.
        is_of_tree = any(f'"file://{folder}"' in source for _, folder in PROJECTS)
        return [] if is_of_tree else [file for file in files if file.endswith(tuple(EXTENSION_SUFFIXES))]

    def twin(self, file: str) -> str | None:
        """The tree's version of the file, "" if the tree has lost it, or None if the file is somebody else's."""
        top = file.partition(os.sep)[0]
        twins = [join(source, file) for source in SOURCES] if top in self.top_names else []
        twin = next(filter(isfile, twins), "")
        if file in self.own_files:
            return twin
        # The project may well have a module with the name of one of its dependencies.
        is_own = twin and not any(self.is_dependency_with(each, file, top) for each in self.distributions)
        return twin if is_own else None

    def is_dependency_with(self, distribution: str, file: str, top: str) -> bool:
        top_names = read(self.folder, distribution, "top_level.txt").split()
        has_it = f"\n{file}," in "\n" + self.record(distribution) or top.partition(".")[0] in top_names
        # A setup.py may compute the project's name, and then only the place that it was installed from tells.
        source = read(self.folder, distribution, "direct_url.json")
        is_from_here = any(f'"file://{checkout}"' in source for checkout in CHECKOUTS)
        return has_it and distribution not in self.own and not is_from_here


class TreeLoader(SourceFileLoader):
    """Python takes bytecode for current after an edit that keeps the file's size and falls in the same second."""

    def path_stats(self, path: str) -> Mapping[str, Any]:
        # After an OSError, Python neither reads nor writes bytecode for the file.
        bytecode = ModuleSpec(self.name, self, origin=path)
        bytecode.has_location = True
        if stat(bytecode.cached or "").st_mtime_ns <= stat(path).st_ctime_ns:
            raise OSError("the bytecode is older than the last edit")
        return super().path_stats(path)


class Finder:
    """Asks the other finders, and swaps what they find in another checkout or an installed copy for the tree's file."""

    def __init__(self) -> None:
        self.installed: dict[str, Installed] = {}
        self.checkouts: dict[str, str] = {}
        self.real_folders: dict[str, str] = {}
        # For each package that was swapped, the folders in which it was found.
        self.found_in: dict[str, list[str]] = {}

    def checkout_of(self, path: str) -> str:
        """The checkout whose code the path is, or "". A submodule counts as part of the checkout around it."""
        if path not in self.checkouts:
            outer = self.checkout_of(dirname(path)) if dirname(path) != path else ""
            is_repository = exists(join(path, ".git")) or exists(join(path, ".jj"))
            if path in CHECKOUTS or (is_repository and outer not in CHECKOUTS and is_clone(path)):
                self.checkouts[path] = path
            elif path == STANDARD_LIBRARY or basename(path) in INSTALL_FOLDERS or exists(join(path, "pyvenv.cfg")):
                self.checkouts[path] = ""
            else:
                self.checkouts[path] = outer
        return self.checkouts[path]

    def twin(self, path: str) -> str | None:
        """The tree's version of a file or folder, "" if the tree has none, or None if the path needs no swapping."""
        if dirname(path) not in self.real_folders:
            self.real_folders[dirname(path)] = realpath(dirname(path))
        real = realpath(path) if islink(path) else join(self.real_folders[dirname(path)], basename(path))
        checkout = self.checkout_of(real if isdir(real) else dirname(real))
        twin = ROOT + real[len(checkout) :]
        if checkout == ROOT:
            return None
        if checkout:
            return twin if exists(twin) else ""
        for name in INSTALL_FOLDERS:
            start, found, file = path.rpartition(os.sep + name + os.sep)
            if found:
                if start + found not in self.installed:
                    self.installed[start + found] = Installed(start + found)
                return self.installed[start + found].twin(file)
        return None

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        later = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        spec = spec or self.find_built(name, path or ())
        if not spec or not spec.origin or not spec.has_location:
            return spec
        twin = self.twin(spec.origin)
        if twin is None:
            if type(spec.loader) is SourceFileLoader and self.checkout_of(dirname(spec.origin)) == ROOT:
                spec.loader = TreeLoader(name, spec.origin)
            return spec
        if not twin.endswith(".py"):
            note(name, spec.origin)
            return spec
        swapped = ModuleSpec(name, TreeLoader(name, twin), origin=twin)
        swapped.has_location = True
        if spec.submodule_search_locations is not None:
            self.found_in[name] = list(spec.submodule_search_locations)
            swapped.submodule_search_locations = [dirname(twin)]
        return swapped

    def find_built(self, name: str, path: Sequence[str]) -> ModuleSpec | None:
        """A compiled or generated module that the tree lacks, from where the rest of its package was installed."""
        package = name.rpartition(".")[0]
        own = [folder[len(ROOT) :] for folder in path if is_within(folder, ROOT)]
        folders = self.found_in.get(package, []) + [checkout + folder for checkout in OTHER_CHECKOUTS for folder in own]
        spec = PathFinder.find_spec(name, folders) if folders else None
        if not spec or not spec.origin:
            return None
        return (
            spec if is_generated_version(name, spec.origin) or spec.origin.endswith(tuple(EXTENSION_SUFFIXES)) else None
        )

    def note_loaded(self) -> None:
        """Finds what was imported before this finder was in place, or past it."""
        for name, module in list(sys.modules.items()):
            # Asking a lazy module for an attribute in the usual way would load it.
            file = (
                object.__getattribute__(module, "__dict__").get("__file__") if isinstance(module, type(sys)) else None
            )
            if isinstance(file, str) and self.twin(file) is not None:
                note(name, file)


def is_clone(checkout: str) -> bool:
    """Whether a repository that is no worktree of ours declares one of our distributions, in the same place."""
    for name, folder in PROJECTS:
        manifests = (read(checkout + folder[len(ROOT) :], file) for file in ("pyproject.toml", "setup.cfg", "setup.py"))
        for line in "\n".join(manifests).splitlines():
            key, _, value = line.partition("=")
            if name and key.strip() == "name" and plain_name(value.strip(" \t\"',")) == name:
                return True
    return False


def is_generated_version(module: str, file: str) -> bool:
    """Build tools such as setuptools-scm write this module, so a fresh worktree has none."""
    return module.rpartition(".")[2] in ("_version", "__version__", "version") and "generated" in read(file).lower()


def note(module: str, file: str) -> None:
    if is_generated_version(module, file):
        return
    try:
        with FileIO(join(FOLDER, "foreign"), "a") as notes:
            notes.write(os.fsencode(file) + b"\0")
    except FileNotFoundError:
        pass  # The run is over, and this process has outlived it.


FINDER = Finder()
sys.path[:] = [(os.path.isabs(entry) and isdir(entry) and FINDER.twin(entry)) or entry for entry in sys.path]
sys.meta_path.insert(0, FINDER)
