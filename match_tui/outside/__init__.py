"""Gymnasium and PettingZoo environments, and users' policies, fitted to the one loop."""
