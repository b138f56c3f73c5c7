"""A scripted model that answers at once, behind real litellm."""

import json
import re
from dataclasses import replace
from itertools import count

from tests.benchmarks.repositories import EDITED
from tests.support.providers import Answer, ProviderServer

# litellm knows their context size, so a long session is compacted as a real one would be.
MAIN, WEAK = "gpt-4o", "gpt-4o-mini"
FLAGS = ("--model", f"openai/{MAIN}", "--weak-model", f"openai/{WEAK}")
_CHARACTERS_PER_TOKEN = 4
_numbers = count(1000)


def next_change(repository):
    """A prompt for a one-line edit, and the word that its commit's subject ends in."""
    old, number = repository.read(EDITED).partition("\n")[0], next(_numbers)
    number += old == f"value = {number}"
    return f"Change `{old}` to `value = {number}`", f"subject{number}"


class InstantModel(ProviderServer):
    """Makes the edit of `next_change`, unless other steps are scripted."""

    def answer(self, request):
        self.requests[:] = [request]  # a long session's would fill the memory
        steps, messages = self.steps[request.model], request.body["messages"]
        answer = steps.pop(0) if steps else _reply(request.model, messages, "tools" in request.body)
        answer = answer() if callable(answer) else answer
        return replace(answer, input_tokens=len(json.dumps(messages)) // _CHARACTERS_PER_TOKEN)


def _reply(model, messages, has_tools):
    change = re.findall(r"Change `(value = \d+)` to `(value = (\d+))`", str(messages[-1]["content"]))
    if model == WEAK:
        return Answer(f"feat: subject{change[-1][2] if change else ''}")
    if not (change and has_tools and messages[-1]["role"] == "user"):
        return Answer("The value is changed, and nothing else depends on it.")
    edit = {"path": EDITED, "old_string": change[-1][0], "new_string": change[-1][1]}
    return Answer(calls=[("read_file", {"path": EDITED}), ("edit_file", edit)])
