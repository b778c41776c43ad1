"""Gymnasium tasks, each with a strong policy and a weak one. None comes with a critic."""
