"""`python -m triflare` is the `triflare` command."""

import sys

from triflare.cli.main import main

sys.exit(main())
