"""`bdi debug` with Microsoft's client of the protocol, which `npm install` in editors/vscode brings."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

MODULES = Path(__file__).parents[2] / "editors" / "vscode" / "node_modules"
SHOP = """\
price(tea, 3).
!buy(tea).
+!buy(Item)
 <- !pay(Item);
    ?receipt(Item).
+!pay(Item) : price(Item, Price)
 <- .print("paid ", Price).
"""


@pytest.mark.slow
def test_a_whole_session(tmp_path):
    has_client = shutil.which("node") and (MODULES / "@vscode" / "debugadapter-testsupport").is_dir()
    if not has_client and not os.environ.get("BDI_REQUIRE_DAP_CLIENT"):
        pytest.skip("needs node, and `npm install` in editors/vscode")
    (program := tmp_path / "shop.bdi").write_text(SHOP, encoding="utf-8")
    command = shutil.which("bdi", path=sysconfig.get_path("scripts"))
    script = Path(__file__).with_name("vscode_client.js")

    result = subprocess.run(
        ["node", script, command, program], env=os.environ | {"NODE_PATH": str(MODULES)}, capture_output=True, text=True
    )
    assert result.stdout == "all is as expected\n", result.stderr
