"""Many agents: who there is, their mail, and the directory of services."""
