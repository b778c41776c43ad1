"""`adaptive`, the default method. docs/adaptive.md has the model on one page.

A listener holds one Gaussian estimate of each voice's worth: how much better following it is than
going its own way (`worth.py`). `evidence.py` turns each step into what that estimate learns from,
and `practice.py` is what the agent found out about itself beforehand.
"""
