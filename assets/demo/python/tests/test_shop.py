from shop import receipt
from shop.limiter import Limiter
from shop.refund import refund
from shop.shipping import mean_grams


def test_refuses_the_fourth_call() -> None:
    limiter = Limiter()
    answers = [limiter.allows(second) for second in (0, 1, 2, 3)]
    assert answers == [True, True, True, False]


def test_forgets_calls_after_a_minute() -> None:
    limiter = Limiter()
    answers = [limiter.allows(second) for second in (0, 1, 2, 70)]
    assert answers[3], "calls from over a minute ago still count"


def test_refunds_a_part() -> None:
    assert refund(1000, 300) == 700


def test_refuses_to_refund_more_than_was_paid() -> None:
    assert refund(1000, 1001) == "AMOUNT_TOO_LARGE"


def test_adds_up_the_receipt() -> None:
    assert receipt.total([250, 1005]) == "Total: 12.55"


def test_refuses_an_empty_receipt() -> None:
    assert receipt.total([]) is None


def test_averages_the_parcels() -> None:
    assert mean_grams([2000, 4000]) == 3000
