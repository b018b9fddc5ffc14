"""Other libraries' environments and models. Each module needs its extra, and is imported only when asked for."""
