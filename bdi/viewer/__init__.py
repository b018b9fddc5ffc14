"""The page that shows a trace. Python works out all that it says, and the scripts in `assets` draw it."""
