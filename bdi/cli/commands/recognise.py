"""Say which goals would explain some actions and speech acts."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

from bdi.cli.main import UsageError, usage_errors

if TYPE_CHECKING:
    from bdi.host.plan_recognition import Recognition


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi recognise`."""
    add = parser.add_argument
    add("file", metavar="FILE", help="the plans of the agent that is watched")
    add("acts", nargs="*", metavar="ACT", help="as in a plan file; with none, one a line from the input")
    add("--goal", action="append", metavar="NAME/N", help="consider only such goals")
    add("--top", type=int, default=3, metavar="N", help="how many hypotheses to show")


def execute(arguments: argparse.Namespace) -> int:
    """Print the likeliest goals for the acts. Return 1 if no goal explains them."""
    from bdi.host.plan_recognition import recognise

    if arguments.top < 1:
        raise UsageError("--top must be at least 1")
    with usage_errors(ValueError):
        hypotheses = recognise(arguments.file, arguments.acts, goals=arguments.goal)
        if arguments.acts:
            _show(hypotheses, arguments.top)
        for line in () if arguments.acts else filter(str.strip, sys.stdin):
            hypotheses.observe(line)
            print(f"after {line.strip()}:")
            _show(hypotheses, arguments.top)
    return 0 if hypotheses else 1


def _show(hypotheses: Recognition, top: int) -> None:
    if not hypotheses:
        print("no goal has a plan that leads to any of that")
    for each in hypotheses[:top]:
        print(f"{each.probability:.2f} {each.goal}" + (f", with {each.unseen} unseen" if each.unseen else ""))
        for goal, plan, _, step in each.path:
            print(f"     {goal} ({plan.file}:{plan.line}) is at {step}")
        if each.unexplained:
            print(f"     unexplained: {', '.join(each.unexplained)}")
        print(f"     next: {' or '.join([*each.expected, *['nothing'] * each.may_be_over]) or 'not known'}")
