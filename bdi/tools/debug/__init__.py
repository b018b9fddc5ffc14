"""`bdi debug`: stops agents at breakpoints and shows them to an editor, through the Debug Adapter Protocol."""
