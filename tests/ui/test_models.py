import os

import pytest

from oxide_tui.config import LayeredConfig
from oxide_tui.errors import UsageError
from oxide_tui.llm import keys
from oxide_tui.llm.model import ModelReply, TokenUsage
from oxide_tui.llm.providers import PROVIDERS
from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel, ScriptedModels
from tests.support.app import SMALL, WIDE, opened

NO_MODEL = {"model": ""}


class CountedModels(ScriptedModels):
    starts = 0

    def start(self):
        self.starts += 1


async def test_the_first_run_can_be_skipped_and_starts_no_model(repo):
    models = CountedModels()
    async with opened(repo.path, settings=NO_MODEL, models=models, size=SMALL) as ui:
        await ui.see("Welcome to oxide", "There is no system keyring.", "ANTHROPIC_API_KEY")
        await ui.press("escape")
        await ui.read("No model is set.")
        await ui.press("ctrl+g")
        await ui.see("Start", within=ui.main.panes.history)
        await ui.press("escape")
        await ui.send("Do it")
        await ui.see("Welcome to oxide")
        assert (ui.typed, models.starts) == ("Do it", 0)
        await ui.see("There is no system keyring.")
        await ui.press("enter", "enter", "enter")
        await ui.read("It has no key yet.")


async def test_with_no_keyring_a_key_is_held_in_memory_and_never_taken_for_a_model(repo, monkeypatch):
    monkeypatch.setattr(keys, "_held", {})
    monkeypatch.setattr(keys, "keys_from_keyring", set())
    key = "sk-ant-api03-" + "aB3-" * 20
    async with opened(repo.path, settings=NO_MODEL, size=SMALL) as ui:
        await ui.see("There is no system keyring.", "held in memory until you quit.", "Model")
        await ui.press("enter", "enter")
        await ui.paste(key)
        await ui.press("enter")
        await ui.see("That looks like a key")
        await ui.paste(key)
        await ui.press("enter")
        await ui.lose("sk-ant")
        await ui.send("a-model")
        await ui.read("Its key is held in memory")
        await ui.send(f"/model {key}")
        await ui.see("That looks like a key")
        assert ui.workspace.agent_name == "anthropic/a-model"
    assert keys.find_key(PROVIDERS["anthropic"]) == key and key not in str(os.environ)
    assert key not in LayeredConfig(repo.path, repo.path).user_file.read_text()


@pytest.mark.parametrize(
    "key", ["sk-" + "0a" * 16, "gpt-6sk-proj-" + "aB3_" * 9, "aB3x" * 8, "gsk_" + "a1" * 26]
)
def test_no_key_is_stored_as_a_model(repo, key):
    config = LayeredConfig(repo.path, repo.path)
    config.set_for_user("model", "ollama_chat/hf.co/maker/Llama-3.2-1B-Instruct-GGUF@sha256:" + "0a" * 32)
    with pytest.raises(UsageError, match="looks like a key") as refusal:
        config.set_for_user("weak_model", key)
    assert key not in str(refusal.value) + config.user_file.read_text()


async def test_a_local_server_is_saved_with_its_address(repo):
    models = CountedModels(ScriptedModel("ollama_chat/coder", [ScriptedAnswer("From the local model.")]))
    async with opened(repo.path, settings=NO_MODEL, models=models) as ui:
        await ui.see("There is no system keyring.")
        await ui.press("end", "up", "up", "enter")
        await ui.send("nowhere")
        await ui.press("enter")
        await ui.send("coder")
        await ui.see("The address has to start with http")
        await ui.send("http://localhost:9")
        await ui.press("enter", "enter")
        await ui.back_in_main()
        await ui.turn("Hello")
        await ui.read("From the local model.")
    saved = LayeredConfig(repo.path, repo.path).settings
    assert (saved.model, saved.api_bases, models.starts) == (
        "ollama_chat/coder",
        {"ollama": "http://localhost:9"},
        1,
    )


async def test_a_key_goes_to_the_keyring_and_is_never_shown(repo, monkeypatch):
    stored = {}
    monkeypatch.setattr(keys, "keyring_problem", lambda: None)
    monkeypatch.setattr(keys, "set_key", stored.__setitem__)
    async with opened(repo.path, settings=NO_MODEL) as ui:
        await ui.see("It goes into the system keyring")
        await ui.press("down", "enter", "enter", "enter")
        await ui.see("Paste the key, or start oxide with OPENAI_API_KEY set.")
        await ui.send("placeholder-key")
        await ui.see("•••")
        assert not ui.shows("placeholder-key")
        await ui.press("enter")
        await ui.read(f"The model is now {PROVIDERS['openai'].suggested[0]}.")
    assert stored == {"openai": "placeholder-key"}
    assert "placeholder-key" not in LayeredConfig(repo.path, repo.path).user_file.read_text()


async def test_the_picker_searches_thousands_of_models(repo):
    many = (
        ScriptedModel(f"maker/m-{number}", [ScriptedAnswer(f"I am {number}.")], context=128_000)
        for number in range(4000)
    )
    async with opened(repo.path, models=ScriptedModels(*many)) as ui:
        await ui.send("/model")
        await ui.see("maker/m-0 128k")
        assert len(ui.app.screen.query_one("ChoiceList")._painted) < 200
        await ui.send("maker 3999")
        await ui.see("maker/m-3999", within=ui.main.status)
        await ui.turn("Who?")
        await ui.read("I am 3999.")
        await ui.send("/model maker/m-7")
        await ui.see("maker/m-7", within=ui.main.status)


async def test_effort_is_set_for_the_session_and_cached_tokens_are_shown(repo):
    reply = ModelReply(
        {"role": "assistant", "content": "Hi."}, "Hi.", usage=TokenUsage(900, 10, cached_tokens=800)
    )
    async with opened(repo.path, reply, size=WIDE) as ui:
        await ui.send("/effort High")
        await ui.read("The effort is high.")
        await ui.turn("Hello")
        await ui.see("800 cached")
