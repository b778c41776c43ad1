"""Fits the paper's critics to episodes of the one loop. Only `fit.py` needs torch."""
