"""`python -m plylab`."""

import sys

from plylab.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
