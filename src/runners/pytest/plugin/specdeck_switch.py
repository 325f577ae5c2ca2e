"""The switches of a proof. Each rewritten module runs this file first, unless another one in its process has."""

from __future__ import annotations

import builtins
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Answers = dict[int, bool]
else:
    Answers = dict


class Switches(Answers):
    """Says whether a mutant is on. Only the first look-up in a scope runs Python code, and reports the switch."""

    def __init__(self) -> None:
        # Bound now, because tests replace these.
        self.open, self.write, self.close = os.open, os.write, os.close
        self.environment = os.environ
        # A process that lost its variables reports to the file beside this one.
        self.events = os.path.join(os.environ.get("SPECDECK_WORKER", os.path.dirname(__file__)), "events")
        self.mutant = int(os.environ.get("SPECDECK_MUTANT", "0"))
        self.scope = int(os.environ.get("SPECDECK_SCOPE", "0"))
        # Gives a wider scope if what is being computed now may outlast the present one.
        self.widen: Callable[[int], int] = int

    def __missing__(self, switch: int) -> bool:
        is_on = self[switch] = switch == self.mutant
        if is_on or not self.mutant:
            scope = self.scope if is_on else self.widen(self.scope)
            self.emit(f'{{"event": "reached", "switch": {switch}, "scope": {scope}}}')
        return is_on

    def emit(self, event: str) -> None:
        try:
            file = self.open(self.events, os.O_WRONLY | os.O_APPEND)
        except FileNotFoundError:
            return  # The proof is over, and this process has outlived it.
        self.write(file, f"{event}\n".encode())
        self.close(file)

    def enter(self, scope: int, mutant: int | None = None) -> None:
        """Child processes inherit both."""
        self.scope, self.mutant = scope, self.mutant if mutant is None else mutant
        self.environment.update(SPECDECK_SCOPE=str(self.scope), SPECDECK_MUTANT=str(self.mutant))
        self.clear()


SWITCHES: Switches = vars(builtins).setdefault("_specdeck_on", Switches())
