"""Finding mistakes in plan files without running them."""
