"""Errors meant for users: each message names the cause and the remedy."""


class PersError(Exception):
    """A failure that trying again will not cure. Shown as one message, with no traceback."""


class TransientError(PersError):
    """A failure that may pass by itself, such as a timeout. Pulling retries these."""
