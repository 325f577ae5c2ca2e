"""Works out what delivery costs."""

from __future__ import annotations


def fee(order_cents: int, grams: int, is_abroad: bool) -> int | str:
    """Gives the fee in cents, or the name of an error."""
    if grams > 30_000:
        return "TOO_HEAVY"
    if is_abroad:
        customs = order_cents // 10
        return 1500 + customs
    if order_cents >= 5000:
        return 0
    return 490 + grams // 1000 * 50


def mean_grams(parcels: list[int]) -> int:
    """Gives what the parcels of an order weigh on average."""
    return sum(parcels) // len(parcels)
