"""The graph of claims is brought up to date only when it is read. That must not show in its answers."""

import random
import subprocess
import sys

import pytest

from bdi.lifecycle.claims import ClaimGraph, Role, claim_of

pytestmark = pytest.mark.slow

CLAIMS = [claim_of("resource", "arm/0", ()), claim_of("resource", "dock/1", (1,)), claim_of("+", "at/1", (1,))]


@pytest.mark.parametrize("seed", range(20))
def test_holders_are_in_the_order_in_which_they_took_a_claim(seed):
    chance, claims, held = random.Random(seed), ClaimGraph(), []
    for _ in range(200):
        holder = chance.choice("abcd")
        if chance.random() < 0.5:
            wanted = chance.sample(CLAIMS, chance.randint(1, 2))
            claims.hold(holder, [(claim, Role.USED) for claim in wanted])
            held += [(claim, holder) for claim in wanted if (claim, holder) not in held]
        else:
            claims.release(holder)
            held = [each for each in held if each[1] != holder]
        if chance.random() < 0.2:
            for claim in CLAIMS:
                assert list(claims.holders(claim)) == [who for what, who in held if what == claim]
            assert set(claims.graph()) == {node for edge in held for node in edge}


def test_networkx_is_not_imported_for_claims_that_nobody_contests():
    program = """
import sys, bdi
bdi.Agent.from_source("resource arm. !a. +!a <- !job; !job. +!job uses arm <- .print(job).", name="a").run()
print("networkx" in sys.modules)
"""
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert output == "[a] job\n[a] job\nFalse\n"
