"""Finds the `may` events given to `explore` that applied in no run. The usual cause is a misspelt argument."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bdi.testing.call_patterns import FakeCall, Pattern
from bdi.testing.fault_injection import InjectedFault, calls_made
from bdi.testing.may import Possibility
from bdi.testing.scenario import Scenario


class PossibilityUsage:
    """Tracks which possibilities applied in any run of one search. Each is known by its index in the list."""

    def __init__(self, may: Sequence[Possibility], patterns: Mapping[int, Pattern]) -> None:
        self._may, self._patterns = may, patterns
        self._never_applicable = {
            place for place, each in enumerate(may) if each.is_fault or each.calls[0].method == "forget"
        }
        self._untried = set(range(len(may)))
        self._calls_seen: defaultdict[int, dict[str, None]] = defaultdict(dict)
        self._unused_faults: dict[int, InjectedFault] | None = None

    def note_call(self, place: int, subject: Scenario, call: FakeCall) -> None:
        """Note a call of a fake, to which the fault at index `place` may apply."""
        pattern = self._patterns[place]
        if place in self._never_applicable and call.agent.name == subject.name and call.name == pattern.name:
            self._calls_seen[place][call.text] = None
            if subject.matches(pattern, call):
                self._never_applicable.remove(place)

    def note_moment(self, place: int, scenario: Scenario) -> None:
        """Note a moment at which the possibility could happen. A `forget` applies only if the belief is held."""
        call = self._may[place].calls[0]
        if place in self._never_applicable and call.subject(scenario).believes(*call.args):
            self._never_applicable.remove(place)

    def note_run(self, used: Sequence[int], setup_faults: Sequence[InjectedFault]) -> None:
        """Note how often each possibility happened in a run, and which faults of the set-up it left unused."""
        self._untried = {place for place in self._untried if not used[place]}
        unused = {place: fault for place, fault in enumerate(setup_faults) if fault.calls_to_go}
        so_far = unused if self._unused_faults is None else self._unused_faults
        self._unused_faults = {place: fault for place, fault in so_far.items() if place in unused}
        for place, fault in self._unused_faults.items():
            fault.calls_seen |= unused[place].calls_seen

    def never_applied(self) -> Iterator[str]:
        """Yield a message for each possibility, and each fault of the set-up, that applied in no run."""
        for place in sorted(self._never_applicable):
            pattern = self._patterns.get(place)
            cause = "there was never such a belief" if pattern is None else calls_made(pattern, self._calls_seen[place])
            yield f"{self._may[place]} never applied: {cause}"
        yield from (fault.unused_message() for fault in (self._unused_faults or {}).values())

    def never_tried(self) -> Iterator[str]:
        """Yield a message for each possibility that could have happened, but only beyond the search's bounds."""
        return (f"{self._may[place]} was never tried" for place in sorted(self._untried - self._never_applicable))
