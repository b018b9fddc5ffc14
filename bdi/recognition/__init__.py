"""Plan recognition: from what an agent was seen to do, to the goals that would explain it."""
