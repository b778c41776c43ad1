"""Runs a Textual app well on any terminal, however poor the link to it."""
