"""`bdi console`: commands that look inside running agents and steer them, at a prompt or through a local socket."""
