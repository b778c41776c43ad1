"""The agents that play the built-in worlds."""
