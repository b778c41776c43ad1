"""The error that every interface shows as a short message, with no traceback."""


class UserError(ValueError):
    """A mistake in what the user gave us. The message names the cause."""
