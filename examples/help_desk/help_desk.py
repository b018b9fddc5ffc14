"""Play a customer of the help desk. Type one turn a line, such as:

ask where(printer)
ask where(laptops)    and then    ask free(aula)    or    ask how(vpn)    or    request install(games)
"""

import sys
from pathlib import Path

import bdi

PERFORMATIVES = {"ask": "askOne", "say": "tell", "request": "achieve"}


def main() -> None:
    system, folder = bdi.System(clock="virtual"), Path(__file__).parent
    desk, _ = (bdi.Agent.from_file(folder / file, system=system) for file in ("desk.bdi", "technician.bdi"))
    if sys.stdin.isatty():
        print(__doc__)
    for line in filter(str.strip, sys.stdin):
        verb, _, words = line.strip().partition(" ")
        if verb in PERFORMATIVES:
            desk.adopt("hear", PERFORMATIVES[verb], words)
            system.run()
        else:
            print(f"Start with one of: {', '.join(PERFORMATIVES)}.")


if __name__ == "__main__":
    main()
