"""The one exception that users see."""


class UserError(Exception):
    """A failure that the user can mend. Its message names the file, the cause and the remedy."""
