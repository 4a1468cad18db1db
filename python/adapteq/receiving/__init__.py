"""From a radio's samples to soft bits: the front end, an equalizer and the demapper, joined."""
