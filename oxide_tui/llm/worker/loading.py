"""Importing litellm as cheaply as it allows."""

import sys

from oxide_tui.llm.worker.lazy_exports import defer_exports


def load_litellm() -> None:
    # httpx does without its command line, which would load click, rich and pygments.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    # The openai package builds over a thousand pydantic classes, of which a request needs few.
    defer_exports("openai.types")
    import litellm

    litellm.suppress_debug_info = True
    litellm.drop_params = True
    # Lets a request with no tools, such as a summary's, hold earlier tool calls.
    litellm.modify_params = True
    litellm.disable_token_counter = True
