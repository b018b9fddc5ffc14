"""What the workloads must print, worked out in plain Python."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import compress, count, cycle, product
from math import dist, lcm
from pathlib import Path
from typing import Any

from workloads.park import Park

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


_TOWNS = ("ash", "bay", "cove", "dale", "elm", "ford", "glen", "holt", "isle", "kirk")
_DISLIKES = ({"ferry"}, {"bus"}, {"ferry", "train"}, set())
_CLOSED = {("ford", 5), ("holt", 6), ("cove", 6)}


@cache
def _legs() -> list[tuple[str, str, str, int, int]]:
    text = (Path(__file__).parent / "workloads" / "journeys.asl").read_text(encoding="utf-8")
    lines = re.findall(r"line\((\w+), (\w+), (\w+), (\d+), (\d+)\)", text)
    return [(*ends, mode, int(hours), int(fare)) for a, b, mode, hours, fare in lines for ends in ((a, b), (b, a))]


@cache
def _fare(enquiry: int) -> int:
    origin, end = _TOWNS[enquiry % 10], _TOWNS[(enquiry + 1 + enquiry % 9) % 10]

    def fares(route: list[str], dislikes: set[str], hours: int, fare: int) -> Iterator[int]:
        if hours > 8 + enquiry % 6 or fare > 30 + 5 * (enquiry % 5):
            return
        if route[-1] == end:
            yield fare
            return
        for start, via, mode, takes, price in _legs():
            if start == route[-1] and via not in route and mode not in dislikes and (via, enquiry % 7) not in _CLOSED:
                yield from fares([*route, via], dislikes, hours + takes, fare + price)

    for dislikes, discount in ((_DISLIKES[enquiry % 4], 0), (set(), 2)):
        if found := list(fares([origin], dislikes, 0, 0)):
            return min(found) - discount
    return 0


journeys = _repeating(_fare, lcm(10, 9, 4, 7, 6, 5))


def recovery(size: int) -> int:
    stock, till = [6] * 5, 0
    fees_and_limits = {0: (3, 4), 1: (4, 4), 2: (2, 1), 3: (6, 4)}
    for order in range(size):
        item, count = 3 * order % 5, order % 4 + 1
        if stock[item] < count:
            stock[item] += 10
            till -= 5
        fee, most = fees_and_limits.get(order % 7, (0, 0))
        if count > most:
            fee, most = 8, 3
        if order % 13 == 5 or all((order * 7 + attempt * order + attempt) % 11 < 4 for attempt in (1, 2, 3)):
            till -= 3
        elif count > most:
            till -= 1
        else:
            stock[item] -= count
            till += count * (12, 30, 7, 55, 21)[item] - fee
    return till


@cache
def litter(size: int) -> int:
    view: list[tuple[Any, ...]] = []
    park, corners = Park(partial(view.__setitem__, slice(None))), cycle([(2, 2), (9, 2), (9, 9), (2, 9)])
    corner, target, near, sightings = next(corners), None, {}, 0
    park.switch_on()
    while True:
        before, near = near, {each[1]: each[2:] for each in view if each[0] == "litter"}
        sightings += len(near.keys() - before.keys())
        if park.step == size:
            return 10 * park.binned + sightings
        here = park.x, park.y
        if park.charge < 15 or park.load == 5:
            place, on_arrival = (6, 6), park.dock
        elif near:
            if target not in near:
                target = min((dist(here, place), piece) for piece, place in near.items())[1]
            place, on_arrival = near[target], partial(park.pick, target)
        else:
            target = None
            place = corner = next(corners) if here == corner else corner
        if place == here:
            on_arrival()
        elif place[0] != park.x:
            park.move(1 if place[0] > park.x else -1, 0)
        else:
            park.move(0, 1 if place[1] > park.y else -1)


def _job_price(job: int) -> int:
    days = job % 4 + 1
    bids = [days * ((job * firm * 5 + firm * 3) % 17 + 8) for firm in range(1, 6) if (firm + job % 3) % 4]
    return min(bids) if (job + days) % 7 else -5


contract_net = _repeating(_job_price, lcm(3, 4, 7, 17))


def blocks(size: int) -> int:
    on = dict(zip("abcdefgh", ["", "a", "b", "", "d", "", "f", "g"], strict=True))

    def uncover(place: str) -> int:
        above = next((block for block in on if place and on[block] == place), None)
        return 0 if above is None else put(above, "")

    def put(block: str, place: str) -> int:
        if on[block] == place:
            return 0
        moves = uncover(block) + uncover(place) + 1
        on[block] = place
        return moves

    moves = 0
    for turn in range(size):
        keys = [((place * (turn % 10 + 1) + turn) % 11, block) for place, block in enumerate("abcdefgh", 1)]
        order, height = [block for _, block in sorted(keys)], turn % 5 + 2
        for tower in (order[:height], order[height:]):
            moves += sum(map(put, tower[::-1], ["", *tower[:0:-1]]))
    return moves


def butler(size: int) -> int:
    sips, steps_there_and_back = (3, 2, 4), 10
    days = [[(n * n + n // 3) % 3 for n in range(first, min(first + 6, size))] for first in range(0, size, 6)]
    return sum(min(day.count(drink), 2) * (sips[drink] + steps_there_and_back) for day in days for drink in range(3))


def _share_of_first(deal: int) -> int:
    values = [[(deal * taste + lot * lot * taste + lot) % 9 + 1 for lot in range(4)] for taste in (3, 5)]
    claims = list(product((False, True), repeat=4))
    rankings = [sorted(claims, key=lambda claim: (sum(compress(own, claim)), claim[::-1])) for own in values]
    for turn in count():
        claim, other = rankings[turn % 2].pop(), 1 - turn % 2
        rest = [not is_claimed for is_claimed in claim]
        if sum(compress(values[other], rest)) >= sum(compress(values[other], rankings[other][-1])):
            return sum(compress(values[0], claim if other else rest))
    raise AssertionError


haggling = _repeating(_share_of_first, 9)


def _pourings(puzzle: int) -> int:
    first, second, wanted = puzzle % 4 + 3, puzzle % 5 + 7, puzzle % 6 + 1
    distances, queue = {(0, 0): 0}, [(0, 0)]
    for a, b in queue:
        if wanted in (a, b):
            return distances[a, b]
        right, left = min(a, second - b), min(b, first - a)
        for state in ((first, b), (a, second), (0, b), (a, 0), (a - right, b + right), (a + left, b - left)):
            if state not in distances:
                distances[state] = distances[a, b] + 1
                queue.append(state)
    return -1


jugs = _repeating(_pourings, lcm(4, 5, 6))
