"""Runs the command line for `python -m bdi`."""

import sys

from bdi.cli.main import main

sys.exit(main())
