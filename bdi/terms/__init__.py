"""Terms: what beliefs, goals and messages are made of."""
