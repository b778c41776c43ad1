"""A game as a person meets it: history, a cursor, branches and words. Nothing here draws."""
