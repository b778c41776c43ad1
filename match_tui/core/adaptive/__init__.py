"""`adaptive`, the default method. docs/adaptive.md has its equations.

A listener learns on two time scales. In each step its critic votes on every command
(`evidence.py`, `votes.py`). After each episode, the return decides which plan it follows next, and
a budget limits what trying a plan may cost (`trials.py`). `listener.py` puts the two together.
"""
