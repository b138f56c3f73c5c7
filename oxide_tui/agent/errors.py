"""The error with which a tool tells the model that its call cannot be carried out."""

from oxide_tui.errors import OxideError


class ToolError(OxideError):
    """A call that cannot be carried out. The message is for the model, the summary for the chat."""

    def __init__(self, message: str, summary: str) -> None:
        super().__init__(message)
        self.summary = summary
