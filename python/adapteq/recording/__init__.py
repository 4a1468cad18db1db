"""Equalizing recordings: what ``adapteq equalize`` is made of.

`readers` and `symbols` open the files, `search` finds the training sequence, `preview` checks the
constellation, `pipeline` streams the samples through an equalizer, `score` measures the result,
and `report`, `plot` and `output` write it.
"""
