"""``python -m bayespao`` is the command ``bayespao``."""

import sys

from bayespao.cli import main

if __name__ == "__main__":
    sys.exit(main())
