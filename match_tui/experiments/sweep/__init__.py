"""Sweeps: a grid of settings, played shard by shard into a folder, and its report."""
