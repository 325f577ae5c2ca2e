"""Works out what delivery costs."""

from __future__ import annotations


def fee(order_cents: int, grams: int, is_abroad: bool) -> int | str:
    """Gives the fee in cents, or the name of an error."""
    return 0


def mean_grams(parcels: list[int]) -> int:
    """Gives what the parcels of an order weigh on average."""
    return sum(parcels) // max(len(parcels), 1)
