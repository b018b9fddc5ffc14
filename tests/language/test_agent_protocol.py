"""Generated code can use only what `compiler/agent_protocol.py` declares."""

import ast

import pytest

from bdi.compiler import ast_builders


@pytest.mark.parametrize("path", ["trail", "solve", "intention.frame", "writers", "steps.fork"])
def test_a_declared_member_can_be_used(path):
    assert ast.unparse(ast_builders.core(*path.split("."))) == f"core.{path}"


@pytest.mark.parametrize("path", ["runnable", "intention.owner", "updates", "mailbox.send"])
def test_another_member_of_the_core_is_refused(path):
    with pytest.raises(AssertionError, match=f"declare core.{path}"):
        ast_builders.core(*path.split("."))
