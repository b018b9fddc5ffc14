"""What a host program works with: agents, systems of them, and worlds.

`agent` and `system` hold the public classes. Behind each `Agent` is an `AgentHost`, which turns the host's calls into
changes of the agent's core. Behind each `System` is a `Runner`, in `running`, which decides when those changes are
made. `actions` is the other direction: the calls that plans make of the host's code.
"""
