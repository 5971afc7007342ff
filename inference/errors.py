"""The one kind of error whose text is meant for the user."""


class LitError(Exception):
    """Something the user can act on. The message is one sentence that names the cause, free of patient identity."""
