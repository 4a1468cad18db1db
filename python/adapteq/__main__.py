# SPDX-License-Identifier: GPL-3.0-or-later
"""Make ``python3 -m gnuradio.adapteq`` the same as the ``adapteq`` command."""

import sys

from .cli import main

sys.exit(main())
