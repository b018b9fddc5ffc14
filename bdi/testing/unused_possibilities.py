"""Finds what `explore` was told may happen, and never could. That is usually a misspelt argument."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bdi.testing.fakes import Pattern
from bdi.testing.fault_injection import InjectedFault, calls_made
from bdi.testing.may import Possibility
from bdi.testing.scenario import Scenario
from bdi.testing.scenario_system import FakeCall


class Usage:
    """Over all the runs of one search. A possibility is known by its place in the list."""

    def __init__(self, may: Sequence[Possibility], patterns: Mapping[int, Pattern]) -> None:
        self._may, self._patterns = may, patterns
        self._without_occasion = {
            place for place, each in enumerate(may) if each.upsets_action or each.calls[0].method == "forget"
        }
        self._untried = set(range(len(may)))
        self._calls_seen: defaultdict[int, dict[str, None]] = defaultdict(dict)
        self._unused_upsets: dict[int, InjectedFault] | None = None

    def note_call(self, place: int, subject: Scenario, call: FakeCall) -> None:
        if place in self._without_occasion and call.scenario is subject and call.name == self._patterns[place].name:
            self._calls_seen[place][call.text] = None
            if subject.matches(self._patterns[place], call):
                self._without_occasion.remove(place)

    def note_moment(self, place: int, scenario: Scenario) -> None:
        call = self._may[place].calls[0]
        if place in self._without_occasion and call.subject(scenario).believes(*call.args):
            self._without_occasion.remove(place)

    def note_run(self, used: Sequence[int], upsets_of_setup: Sequence[InjectedFault]) -> None:
        self._untried = {place for place in self._untried if not used[place]}
        unused = {place: fault for place, fault in enumerate(upsets_of_setup) if fault.calls_to_go}
        so_far = unused if self._unused_upsets is None else self._unused_upsets
        self._unused_upsets = {place: fault for place, fault in so_far.items() if place in unused}
        for place, fault in self._unused_upsets.items():
            fault.calls_seen |= unused[place].calls_seen

    def never_applied(self) -> Iterator[str]:
        for place in sorted(self._without_occasion):
            pattern = self._patterns.get(place)
            cause = "there was never such a belief" if pattern is None else calls_made(pattern, self._calls_seen[place])
            yield f"{self._may[place]} never applied: {cause}"
        yield from (fault.complaint() for fault in (self._unused_upsets or {}).values())

    def never_tried(self) -> Iterator[str]:
        """Those that had an occasion, but only past the search's bounds."""
        return (f"{self._may[place]} was never tried" for place in sorted(self._untried - self._without_occasion))
