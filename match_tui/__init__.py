"""MATCH: agents that learn whom to command and whom to obey."""
