"""Tools for the authors of plan files: the checker, the formatter, the language server and graphs."""
