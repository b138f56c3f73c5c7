"""The one table of settings. It drives parsing, `oxide config` and the reference page."""

from collections.abc import Iterator, Mapping
from inspect import get_annotations
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import fields, replace

SUBJECT_FIELDS = ("summary", "turn", "files", "repo", "branch", "session")


class SettingDefinition(Struct, frozen=True):
    """One setting: its default, its meaning, and who may set it."""

    default: Any
    meaning: str
    project: bool  # a repository's own `.oxide.toml` may set it
    proposed: bool  # that file may propose it, for the user to agree to
    variable: str
    key: str = ""
    type: Any = None

    def __call__(self) -> Any:
        """Return the default. A field keeps its definition as its default factory."""
        return self.default


def _setting(
    default: Any, meaning: str, *, project: bool = False, proposed: bool = False, variable: str = ""
) -> Any:
    """Declare a setting, as a field of its section."""
    return field(default_factory=SettingDefinition(default, meaning, project, proposed, variable))


class CommitSettings(Struct, frozen=True):
    auto: bool = _setting(
        True, "Commit each turn. Unless set, it is on in the app and off in `run` and `wrap`."
    )
    per: Literal["turn", "edit"] = _setting("turn", "One commit per turn, or one for each file written.")
    debounce: float = _setting(30, "With `per = edit`, seconds in which writes to one file share a commit.")
    review: bool = _setting(False, "In the app, show the diff and an editable message before committing.")
    dirty: Literal["touched", "all", "off"] = _setting(
        "touched",
        "Which of your uncommitted work is committed first: that in the turn's files, all in scope, or none.",
    )
    scope: Literal["workspace", "repo"] = _setting(
        "workspace", "Automatic commits cover the starting folder, or the whole repository."
    )
    exclude: tuple[str, ...] = _setting(
        (), "Pathspecs, from the repository's root, that are never committed automatically.", project=True
    )
    subject: str = _setting(
        "{summary}",
        "The subject line. Also `{turn}`, `{files}` (a count), `{repo}`, `{branch}` and `{session}`.",
        project=True,
    )
    instructions: str = _setting("", "House style for subjects, in place of that of the log.", project=True)
    include_prompt: bool = _setting(True, "Put the prompt in the message's body.")
    max_files_listed: int = _setting(20, "How many files the message's body lists.", project=True)
    verify: bool = _setting(True, "Run the repository's commit hooks.")
    sign: bool = _setting(True, "Sign when git's `commit.gpgSign` says so. `false` never signs.")
    timeout: float = _setting(120, "Seconds that a hook or the signer may take.")
    allow_home_repo: bool = _setting(
        False, "Commit in a repository rooted at your home or a filesystem root."
    )
    branch: bool = _setting(False, "Start a branch, named from the first request, at the first commit.")
    roots: tuple[str, ...] = _setting(
        (),
        "The allow-list: when not empty, commit only under these folders.",
        variable="OXIDE_AUTO_COMMIT_PATHS",
    )


class AttributionSettings(Struct, frozen=True):
    author: bool = _setting(True, "Put ` (openoxide)` after the author's name.", project=True)
    committer: bool = _setting(True, "Put ` (openoxide)` after the committer's name.", project=True)
    co_authored_by: bool = _setting(
        False,
        "Name the model in `Co-authored-by`, in place of `Assisted-by` and of suffixes not set explicitly.",
        project=True,
    )
    message_prefix: bool = _setting(False, "Put `openoxide: ` before the subject.", project=True)
    notes: bool = _setting(False, "Give commits authorship notes under `refs/notes/ai`.")
    note_prompts: bool = _setting(False, "Put prompts in those notes.")


class PushSettings(Struct, frozen=True):
    auto: bool = _setting(False, "Run a plain `git push` after each turn's commit.")
    timeout: float = _setting(60, "Seconds that a push may take.")


class GitSettings(Struct, frozen=True):
    timeout: float = _setting(60, "Seconds that any other git call may take.")


class CommandSettings(Struct, frozen=True):
    allow: bool = _setting(False, "Run the model's commands without asking.")
    timeout: float = _setting(120, "Seconds that a command may take when the model names no limit.")


class PermissionSettings(Struct, frozen=True):
    allow: tuple[str, ...] = _setting(
        (), "Rules for what needs no approval, such as `run_command(pytest *)`."
    )
    ask: tuple[str, ...] = _setting((), "Rules for what always needs approval.", project=True)
    deny: tuple[str, ...] = _setting((), "Rules for what is refused, such as `read(.env*)`.", project=True)


class CheckSettings(Struct, frozen=True):
    command: str = _setting("", "Tests or a linter that a turn's edits have to pass.", proposed=True)
    rounds: int = _setting(3, "How often a failed check goes back to the model.")
    timeout: float = _setting(600, "Seconds that the check may take.")


class ToolSettings(Struct, frozen=True):
    edit_format: Literal["auto", "replace", "patch"] = _setting(
        "auto",
        "`replace` offers `edit_file`, `patch` offers `apply_patch`; `auto` is `patch` for GPT models.",
    )


class TaskSettings(Struct, frozen=True):
    setup: str = _setting("", "A command that runs in each new task, in the sandbox.", proposed=True)


class SandboxSettings(Struct, frozen=True):
    enabled: bool = _setting(True, "Run the model's commands under bubblewrap.")
    network: bool = _setting(False, "Let sandboxed commands use the network.")
    writable: tuple[str, ...] = _setting((), "More folders that sandboxed commands may write.")


class LimitSettings(Struct, frozen=True):
    steps: int = _setting(100, "Model replies in one turn before it is stopped.")
    cost: float = _setting(0, "US dollars after which a turn asks the model no more; 0 for no limit.")
    context: int = _setting(0, "The model's context size in tokens; 0 takes it from litellm's table.")
    reply_timeout: float = _setting(300, "Seconds of silence to allow a model, hosted agent or MCP server.")
    subject_timeout: float = _setting(15, "Seconds to wait for a commit subject.")


class StoreSettings(Struct, frozen=True):
    max_days: float = _setting(30, "Snapshots older than this are pruned.")
    max_megabytes: float = _setting(2048, "The oldest snapshots of a worktree are pruned past this size.")
    max_ignored_files: int = _setting(10_000, "Each scan keeps this many files of ignored folders.")
    ignored: bool = _setting(True, "Keep ignored and large files through a command, so that undo has them.")


class AttachSettings(Struct, frozen=True):
    record: bool = _setting(True, "Record the turns of agents that `oxide attach` has given hooks.")


class WorkerSettings(Struct, frozen=True):
    keep_warm: float = _setting(600, "Idle seconds after which a background process ends; 0 keeps none.")


class UiSettings(Struct, frozen=True):
    theme: Literal["dark", "light"] = _setting("dark", "The colour theme.")
    bell: bool = _setting(
        True, "Ring the bell when a long turn ends or needs you, if the app is not in focus."
    )


class Settings(Struct, frozen=True):
    model: str = _setting("", "The main model, by its litellm name.")
    weak_model: str = _setting(
        "", "The model for commit subjects. Unless set, a small one of the same provider; `none` for none."
    )
    effort: Literal["auto", "low", "medium", "high"] = _setting(
        "auto", "How hard the main model reasons; `auto` leaves it to the provider."
    )
    api_bases: Mapping[str, str] = _setting({}, "Server addresses by provider, for local or private servers.")
    agent: str = _setting("", "A hosted agent to use in place of the built-in one.")
    agents: Mapping[str, str] = _setting({}, "Hosted agents: a command line for each name.")
    keys: Mapping[str, str] = _setting({}, "The app's keys, by each action's command: see [keys](keys.md).")
    commit: CommitSettings = field(default_factory=CommitSettings)
    attribution: AttributionSettings = field(default_factory=AttributionSettings)
    push: PushSettings = field(default_factory=PushSettings)
    git: GitSettings = field(default_factory=GitSettings)
    commands: CommandSettings = field(default_factory=CommandSettings)
    permissions: PermissionSettings = field(default_factory=PermissionSettings)
    checks: CheckSettings = field(default_factory=CheckSettings)
    tools: ToolSettings = field(default_factory=ToolSettings)
    tasks: TaskSettings = field(default_factory=TaskSettings)
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)
    limits: LimitSettings = field(default_factory=LimitSettings)
    store: StoreSettings = field(default_factory=StoreSettings)
    attach: AttachSettings = field(default_factory=AttachSettings)
    worker: WorkerSettings = field(default_factory=WorkerSettings)
    ui: UiSettings = field(default_factory=UiSettings)


def _definitions(section: Any, prefix: str = "") -> Iterator[SettingDefinition]:
    for entry in fields(section):
        key = prefix + entry.name
        if isinstance(declared := entry.default_factory, SettingDefinition):
            variable = declared.variable or "OXIDE_" + key.upper().replace(".", "_")
            yield replace(declared, key=key, type=entry.type, variable=variable)
        else:
            yield from _definitions(entry.type, f"{key}.")


SETTINGS = {setting.key: setting for setting in _definitions(Settings)}


def build(values: Mapping[str, Any], section: Any = Settings, prefix: str = "") -> Any:
    """Build the nested `Settings` from a checked value for every key."""
    kinds = {prefix + name: kind for name, kind in get_annotations(section).items()}
    return section(*(values[key] if key in values else build(values, kinds[key], f"{key}.") for key in kinds))
