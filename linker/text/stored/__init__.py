"""Functions whose output lies in users' indexes, corrections, taggers or fits.

What was stored is compared with what these functions give later, so their output must not change
without a new version of whatever stores it. A test pins it. Nothing here imports the rules in
the rest of `linker.text`, which may change freely.
"""
