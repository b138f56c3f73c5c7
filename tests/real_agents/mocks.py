"""The real agents, offline, each on a scripted loopback model.

    with ProviderServer() as server:
        claude = Claude(server, home)
        claude.script(claude.shell("rm a.txt"), lambda: print("the model thinks"), Answer("Done."))
        claude.prompt(folder, "Tidy up")

`environment` holds the variables that keep an agent on the loopback server. Its settings go under `home`.
"""

import json
import os
import subprocess
import tempfile

from tests.support.providers import KEY, Answer

MODEL = "main"


def call(tool, **arguments):
    return Answer(calls=[(tool, arguments)])


class _Agent:
    model = MODEL

    def __init__(self, server, home):
        self.server, self.home, self.prompts = server, home, 0
        # Whatever else it might fetch ends at the loopback server.
        proxies = {"http_proxy": server.url, "https_proxy": server.url, "no_proxy": "127.0.0.1"}
        self.environment = proxies | {name.upper(): value for name, value in proxies.items()}
        self.environment |= {"HOME": str(home), "npm_config_offline": "true", **self.prepare()}

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def script(self, *steps):
        self.server.script(self.model, *steps)

    def start(self, folder, text, *flags):
        """Send one prompt with no screen. Later ones go on with the same session."""
        command = [self.name, *self.arguments(self.prompts > 0, flags), text]
        self.prompts += 1
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("CLAUDE", "CODEX", "GEMINI"))}
        return subprocess.Popen(
            command,
            cwd=folder,
            env=inherited | self.environment | {"PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def prompt(self, folder, text, *flags):
        with self.start(folder, text, *flags) as process:
            try:
                shown, _ = process.communicate(timeout=150)
            finally:
                process.kill()
        assert process.returncode == 0, shown
        return shown


class Claude(_Agent):
    name = "claude"

    def prepare(self):
        return {
            "ANTHROPIC_BASE_URL": self.server.url,
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_MODEL": MODEL,
            "ANTHROPIC_DEFAULT_HAIKU_MODEL": "small",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def arguments(self, again, flags):
        return ["--allowedTools=Bash,Edit,Write,NotebookEdit", *["--continue"] * again, *flags, "--print"]

    def edit(self, file, old, new):
        file = str(file)
        return call("Read", file_path=file), call("Edit", file_path=file, old_string=old, new_string=new)

    def create(self, file, content):
        return call("Write", file_path=str(file), content=content)

    def shell(self, command, **more):
        return call("Bash", command=command, **more)


class Codex(_Agent):
    name = "codex"
    model = "gpt-5.5"  # a model that it does not know is offered no apply_patch

    def prepare(self):
        self.write(
            ".codex/config.toml",
            f'model = "{self.model}"\nmodel_provider = "loopback"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n[features]\nplugins = false\n"
            f'[model_providers.loopback]\nname = "Loopback"\nbase_url = "{self.server.url}/v1"\n'
            'wire_api = "responses"\nenv_key = "OPENAI_API_KEY"\n',
        )
        return {"OPENAI_API_KEY": KEY}

    def arguments(self, again, flags):
        return ["exec", "--sandbox", "danger-full-access", *flags, *["resume", "--last"] * again]

    def patch(self, body):
        return Answer(calls=[("apply_patch", f"*** Begin Patch\n{body}*** End Patch\n")])

    def edit(self, file, old, new):
        """`old` and `new` are one whole line each."""
        return (self.patch(f"*** Update File: {file}\n@@\n-{old}\n+{new}\n"),)

    def create(self, file, content):
        return self.patch(f"*** Add File: {file}\n" + "".join(f"+{line}\n" for line in content.splitlines()))

    def shell(self, command, **more):
        return call("exec_command", cmd=command, **more)


class Gemini(_Agent):
    name = "gemini"

    def prepare(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "model": {"name": MODEL, "skipNextSpeakerCheck": True},
        }
        self.write(".gemini/settings.json", json.dumps(settings, indent=2))
        return {
            "GOOGLE_GEMINI_BASE_URL": self.server.url,
            "GEMINI_API_KEY": KEY,
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def arguments(self, again, flags):
        return ["--yolo", *["--resume", "latest"] * again, *flags, "--prompt"]

    def edit(self, file, old, new):
        return (call("replace", file_path=str(file), old_string=old, new_string=new, instruction="Edit it"),)

    def create(self, file, content):
        return call("write_file", file_path=str(file), content=content)

    def shell(self, command, **more):
        return call("run_shell_command", command=command, **more)


class OpenCode(_Agent):
    name = "opencode"

    def prepare(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.server.url}/v1", "apiKey": "none"},
            "models": {self.model: {}, "small": {}},
        }
        settings = {
            "provider": {"loopback": provider},
            "enabled_providers": ["loopback"],
            "model": f"loopback/{self.model}",
            "small_model": "loopback/small",
            "share": "disabled",
            **dict.fromkeys(("autoupdate", "lsp", "formatter", "snapshot"), False),
        }
        self.write(".config/opencode/opencode.json", json.dumps(settings))
        # It fetches its plugin library at start unless that looks installed.
        installed = {"dependencies": {"@opencode-ai/plugin": "*"}}
        self.write(".config/opencode/package-lock.json", json.dumps({"packages": {"": installed}}))
        (self.home / ".config/opencode/node_modules").mkdir(exist_ok=True)
        off = "AUTOUPDATE MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD CLAUDE_CODE EXTERNAL_SKILLS"
        return {f"OPENCODE_DISABLE_{name}": "true" for name in off.split()}

    def arguments(self, again, flags):
        return ["run", *["--continue"] * again, *flags]

    def edit(self, file, old, new):
        return call("read", filePath=str(file)), call(
            "edit", filePath=str(file), oldString=old, newString=new
        )

    def create(self, file, content):
        return call("write", filePath=str(file), content=content)

    def shell(self, command, **more):
        return call("bash", command=command, description="Run it", **more)


class Copilot(_Agent):
    name = "copilot"

    def prepare(self):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.server.url}/v1",
            "COPILOT_MODEL": MODEL,
            # It unpacks itself there, which takes long.
            "XDG_CACHE_HOME": f"{tempfile.gettempdir()}/oxide-tests-copilot-{os.getuid()}",
        }

    def arguments(self, again, flags):
        return ["--allow-all-tools", *["--continue"] * again, *flags, "--prompt"]

    def edit(self, file, old, new):
        return (call("edit", path=str(file), old_str=old, new_str=new),)

    def create(self, file, content):
        return call("create", path=str(file), file_text=content)

    def shell(self, command, **more):
        return call("bash", command=command, description="Run it", **more)


class Qwen(_Agent):
    name = "qwen"

    def prepare(self):
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        self.write(".qwen/settings.json", json.dumps(settings, indent=2))
        return {"OPENAI_BASE_URL": f"{self.server.url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": MODEL}

    def arguments(self, again, flags):
        return ["--yolo", *["--continue"] * again, *flags, "--prompt"]

    def edit(self, file, old, new):
        file = str(file)
        return call("read_file", file_path=file), call("edit", file_path=file, old_string=old, new_string=new)

    def create(self, file, content):
        return call("write_file", file_path=str(file), content=content)

    def shell(self, command, **more):
        return call("run_shell_command", command=command, **more)


class Pi(_Agent):
    name = "pi"

    def prepare(self):
        provider = {
            "baseUrl": f"{self.server.url}/v1",
            "api": "openai-completions",
            "apiKey": KEY,
            "models": [{"id": MODEL}],
        }
        self.write(".pi/agent/models.json", json.dumps({"providers": {"loopback": provider}}))
        self.write(
            ".pi/agent/settings.json", json.dumps({"defaultProvider": "loopback", "defaultModel": MODEL})
        )
        return {"PI_OFFLINE": "1"}

    def arguments(self, again, flags):
        return [*["--continue"] * again, *flags, "--print"]

    def edit(self, file, old, new):
        return (call("edit", path=str(file), edits=[{"oldText": old, "newText": new}]),)

    def create(self, file, content):
        return call("write", path=str(file), content=content)

    def shell(self, command, **more):
        return call("bash", command=command, **more)


AGENTS = {agent.name: agent for agent in (Claude, Codex, Gemini, OpenCode)}
# Only as attached agents. Copilot's file tool makes no folders, so `test_scenarios.py` alone drives it.
FURTHER_AGENTS = {agent.name: agent for agent in (Qwen, Pi)}
