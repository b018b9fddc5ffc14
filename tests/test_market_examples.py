from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_each_lot_goes_to_the_highest_bidder_at_the_second_price(cli):
    result = cli("run", EXAMPLES / "auction" / "auction.mas2j", "--clock", "virtual")
    assert (result.status, result.err) == (0, "")
    assert result.printed == ["clock goes to dealer for 400", "atlas goes to collector for 300", "globe is not sold"]


def test_a_botched_contract_goes_to_the_next_cheapest(cli):
    result = cli("run", EXAMPLES / "contract_net" / "contract_net.mas2j", "--clock", "virtual")
    assert (result.status, result.err) == (0, "")
    assert result.printed == [
        "roof: awarded to cheap at 60",
        "fence: awarded to cheap at 30",
        "roof: cheap reports failure",
        "roof: awarded to steady at 90",
        "fence: cheap reports success",
        "roof: steady reports success",
        "moat: nobody did it",
    ]
