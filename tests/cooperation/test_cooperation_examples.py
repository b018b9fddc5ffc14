import io
import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_help_desk_asks_helps_explains_and_declines(monkeypatch, capsys):
    turns = ["ask where(printer)", "ask where(laptops)", "ask how(vpn)", "request install(games)", "ask (("]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(turns)))
    runpy.run_path(str(EXAMPLES / "help_desk" / "help_desk.py"), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [
        "[desk] You want to print_report, so I will see to working(printer).",
        "[technician] fetches toner",
        "[technician] refills the printer",
        "[desk] Done: working(printer).",
        "[desk] You may want one of [work_from_home,give_talk(_),play_games]. Tell me more.",
        "[desk] You want to work_from_home, so I will see to account(vpn).",
        "[desk] I can't get account(vpn): open_account(vpn) takes approval(manager).",
        "[desk] You want to play_games. I can't help with that.",
        "[desk] Sorry, I don't follow.",
    ]


def test_the_team_builds_each_wall_once_although_members_fail(cli):
    result = cli("run", EXAMPLES / "team" / "team.mas2j", "--clock", "virtual")
    built = sorted(line.split()[3] for line in result.printed if " built " in line)
    assert built == ["east", "gable", "north", "south", "west"]
    assert all(trouble in result.out for trouble in ("ann refuses", "bob is gone", "cyd said nothing", "unfinished"))
    assert (result.status, result.printed[-1]) == (0, "the house stands at 13")
