"""Kept here, since asking the installed package's metadata would slow every start."""

VERSION = "0.3.0"

# For each earlier release, the methods that no longer play as they did in it.
REPLACED = {"0.1.0": ("adaptive", "oracle"), "0.2.0": ("adaptive", "oracle")}


def replaced_method(release: str, method: str) -> str | None:
    """Which of `method`, one name or one a seat, no longer plays as it did in that release."""
    names = {name.strip() for name in method.lower().split("/")}
    return next((name for name in REPLACED.get(release, ()) if name in names), None)
