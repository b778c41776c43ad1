"""`adaptive`, the default method. docs/adaptive.md has its equations.

A listener learns on two time scales. In each step its critic votes on every command
(`evidence.py`, `votes.py`). A planner decides from returns whom it follows: `trials.py`, or
`teamwork.py` where the reward is shared. `listener.py` puts the two together. Critics are fitted
by `least_squares.py`, to practice or to the real episodes in `replay.py`.
"""
