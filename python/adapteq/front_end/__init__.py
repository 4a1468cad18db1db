"""From a radio's samples to baseband that follows a frame's symbols.

`tape` keeps the samples, `search` proposes where and at what carrier a frame starts, `confirm`
checks that and chooses the variant, and `tracker` follows the frame from there on, by way of
`soundings` of the channel and a `clock`.
"""
