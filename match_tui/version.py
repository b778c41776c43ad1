"""Kept here, since asking the installed package's metadata would slow every start."""

VERSION = "0.2.0"

# For each earlier release, the methods that no longer play as they did in it.
REPLACED = {"0.1.0": ("adaptive",)}
