"""One system across processes and machines, on NATS. `node.Node` joins the parts, and only the link imports nats-py."""
