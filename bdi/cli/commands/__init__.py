"""One module for each subcommand, with `configure(parser)` and `execute(arguments)`. Its docstring is its help."""
