"""What a host program works with: agents, systems of them, their actions, and worlds."""
