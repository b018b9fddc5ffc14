"""What happened and why: traces, and accounts of goals."""
