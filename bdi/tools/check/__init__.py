"""The checker behind `bdi check`, which finds mistakes in plan files without running them."""
