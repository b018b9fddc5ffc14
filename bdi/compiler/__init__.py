"""The model to Python functions, by way of `ast`. `program.Program` is the way in."""
