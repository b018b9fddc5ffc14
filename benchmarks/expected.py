"""What the workloads must print, worked out in plain Python."""

from __future__ import annotations

from collections.abc import Callable

LINKS = 10_000


def fibonacci(n: int) -> int:
    a, b = 0, 1
    for _ in range(n):
        a, b = b, a + b
    return a


def link(key: int) -> int:
    return (7 * key + 3) % LINKS


def link_twice(key: int) -> int:
    return link(link(key))


def link_to(value: int) -> int:
    return (value - 3) * pow(7, -1, LINKS) % LINKS


def sum_over_keys(answer: Callable[[int], int], keys: int = LINKS) -> Callable[[int], int]:
    return _repeating(lambda i: answer(7919 * i % keys), keys)


def _repeating(term: Callable[[int], int], period: int) -> Callable[[int], int]:
    """The sum of the first `size` terms of a series that repeats."""
    return lambda size: size // period * sum(map(term, range(period))) + sum(map(term, range(size % period)))


def _price_of_vans(day: int) -> int:
    vans: list[list[int]] = [[]]
    for weight in sorted((day * 31 + n * n * 17) % 47 + 1 for n in range(1, 25) if (day + n) % 6 != 3):
        if sum(vans[-1]) + weight > 100:
            vans.append([])
        vans[-1].append(weight)
    return sum(trip * sum(van) + len(van) ** 2 for trip, van in enumerate(vans, 1))


def _invoice(order: int) -> int:
    item, amount = 7 * order % 20, order % 9 + 1
    each, slots = min(((item * shop * 7 + shop * 3) % 23 + 10, shop) for shop in range(1, 6))
    return amount * (each - (amount >= 5)) + slots


lists = _repeating(_price_of_vans, 47 * 6)
ask_reply = _repeating(_invoice, 20 * 9)


def annotations(size: int) -> int:
    readings, score = [(0, 0)] * 24, 0
    for time in range(size):
        sensor = 7 * time % 24
        readings[sensor] = (time * 37 % 101, time * 13 % 10)
        room = readings[sensor % 6 :: 6]
        votes = sum(value > 50 and confidence >= 3 for value, confidence in room)
        if votes >= 2:
            score += votes * 10 + max(confidence for _, confidence in room)
    return score
