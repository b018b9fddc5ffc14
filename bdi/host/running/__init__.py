"""Running a system's agents, on a thread or in asyncio, and pausing or closing them."""
