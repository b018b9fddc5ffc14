import sys

from bdi.cli.main import main

sys.exit(main())
