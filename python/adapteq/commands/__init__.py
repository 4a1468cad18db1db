# SPDX-License-Identifier: GPL-3.0-or-later
"""The sub-commands of ``adapteq``, one to a module; `cli` says what each must define."""
