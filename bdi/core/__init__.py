"""Running plans: intentions, belief updates, failure, and time. It is all of plain AgentSpeak."""
