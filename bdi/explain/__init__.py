"""Answers to "why?" about a goal, from a live agent or from a trace."""
