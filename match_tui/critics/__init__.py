"""Learned critics: networks and their files, fitting with torch, and practice in NumPy."""
