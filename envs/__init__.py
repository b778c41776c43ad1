"""The built-in worlds, batched over episodes."""
