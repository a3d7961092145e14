"""The one exception that bad input raises."""


class ClearlineError(Exception):
    """A fault that the user can fix: `message` is one line naming the cause, `code` is for programs."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
