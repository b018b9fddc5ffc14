"""Mocks, and other objects that have any attribute, where the host gives a callable."""

from unittest.mock import MagicMock, Mock

import pytest

import bdi


@pytest.mark.parametrize("kind", [Mock, MagicMock])
@pytest.mark.parametrize("target", [lambda agent: agent, lambda agent: agent.system], ids=["agent", "system"])
def test_a_mock_can_subscribe(kind, target):
    agent = bdi.Agent.from_source("!g. +!g <- +done.", clock="virtual")
    target(agent).subscribe(subscriber := kind())
    agent.run()
    assert [call.args[0].belief for call in subscriber.call_args_list] == ["done[source(self)]"]


def test_a_subscriber_may_have_a_method_named_follow():
    class Camera(list):
        __call__ = list.append

        def follow(self, target):
            raise AssertionError

    agent = bdi.Agent.from_source("!g. +!g <- +done.", clock="virtual")
    agent.subscribe(camera := Camera())
    agent.run()
    assert len(camera) == 1


@pytest.mark.parametrize("kind", [Mock, MagicMock])
def test_a_mock_can_be_an_action_a_function_or_a_filter(kind):
    agent = bdi.Agent.from_source("+go <- pay(twice(2)).", clock="virtual")
    agent.action(pay := kind(return_value=None), name="pay")
    agent.function(kind(return_value=4), name="twice")
    agent.accept(accepts := kind(return_value=True))
    agent.receive("bank", "tell", "go")
    agent.run()
    pay.assert_called_once_with(4)
    accepts.assert_called_once()
