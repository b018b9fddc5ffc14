"""What the worlds that wrap a Gymnasium or a PettingZoo environment have in common."""

from __future__ import annotations

import weakref
from typing import Any, TypeVar

from bdi.host.world import Parameters, World


class EnvironmentParameters(Parameters):
    """`env` is an environment, or text that says how to make one. `options` are the keywords for making it."""

    env: Any
    options: dict[str, Any] = {}


Given = TypeVar("Given", bound=EnvironmentParameters)


class EnvironmentWorld(World[Given]):
    """One episode of another library's environment, in which the only action is `act(Action)`."""

    actions = {"act": 1}

    def __exit__(self, *_: object) -> None:
        self._close()

    def _use(self, env: Any) -> None:
        """Wrap the environment. It is closed with the world, unless it was passed in and so is its owner's to close."""
        self.env = env
        self._close = weakref.finalize(self, env.close if isinstance(self.parameters.env, str) else lambda: None)
