"""Ways to choose an arm. `core/sampler.py` has the protocol."""
