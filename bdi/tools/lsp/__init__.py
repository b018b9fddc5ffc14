"""Help for editors: the language server, and a lexer for Pygments."""
