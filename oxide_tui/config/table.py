"""The one table of settings. It drives parsing, `oxide config` and the reference page."""

from collections.abc import Iterator, Mapping
from dataclasses import Field, dataclass, field, fields, is_dataclass
from typing import Any, Literal, cast

SUBJECT_FIELDS = ("summary", "turn", "files", "repo", "branch", "session")


def _setting(
    default: Any, meaning: str, *, project: bool = False, proposed: bool = False, variable: str = ""
) -> Any:
    """Declare a setting, as a dataclass field.

    A repository's own `.oxide.toml` may set what is marked `project`, and propose a `proposed` command.
    """
    about = {"meaning": meaning, "project": project, "proposed": proposed, "variable": variable}
    return field(default_factory=lambda: default, metadata=about)


@dataclass(frozen=True)
class CommitSettings:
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


@dataclass(frozen=True)
class AttributionSettings:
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


@dataclass(frozen=True)
class PushSettings:
    auto: bool = _setting(False, "Run a plain `git push` after each turn's commit.")
    timeout: float = _setting(60, "Seconds that a push may take.")


@dataclass(frozen=True)
class GitSettings:
    timeout: float = _setting(60, "Seconds that any other git call may take.")


@dataclass(frozen=True)
class CommandSettings:
    allow: bool = _setting(False, "Run the model's commands without asking.")
    timeout: float = _setting(120, "Seconds that a command may take when the model names no limit.")


@dataclass(frozen=True)
class PermissionSettings:
    allow: tuple[str, ...] = _setting(
        (), "Rules for what needs no approval, such as `run_command(pytest *)`."
    )
    ask: tuple[str, ...] = _setting((), "Rules for what always needs approval.", project=True)
    deny: tuple[str, ...] = _setting((), "Rules for what is refused, such as `read(.env*)`.", project=True)


@dataclass(frozen=True)
class CheckSettings:
    command: str = _setting("", "Tests or a linter that a turn's edits have to pass.", proposed=True)
    rounds: int = _setting(3, "How often a failed check goes back to the model.")
    timeout: float = _setting(600, "Seconds that the check may take.")


@dataclass(frozen=True)
class ToolSettings:
    edit_format: Literal["auto", "replace", "patch"] = _setting(
        "auto",
        "`replace` offers `edit_file`, `patch` offers `apply_patch`; `auto` is `patch` for GPT models.",
    )


@dataclass(frozen=True)
class TaskSettings:
    setup: str = _setting("", "A command that runs in each new task, in the sandbox.", proposed=True)


@dataclass(frozen=True)
class SandboxSettings:
    enabled: bool = _setting(True, "Run the model's commands under bubblewrap.")
    network: bool = _setting(False, "Let sandboxed commands use the network.")
    writable: tuple[str, ...] = _setting((), "More folders that sandboxed commands may write.")


@dataclass(frozen=True)
class LimitSettings:
    steps: int = _setting(100, "Model replies in one turn before it is stopped.")
    cost: float = _setting(0, "US dollars after which a turn asks the model no more; 0 for no limit.")
    context: int = _setting(0, "The model's context size in tokens; 0 takes it from litellm's table.")
    reply_timeout: float = _setting(300, "Seconds of silence to allow a model, hosted agent or MCP server.")
    subject_timeout: float = _setting(15, "Seconds to wait for a commit subject.")


@dataclass(frozen=True)
class StoreSettings:
    max_days: float = _setting(30, "Snapshots older than this are pruned.")
    max_megabytes: float = _setting(2048, "The oldest snapshots of a worktree are pruned past this size.")
    max_ignored_files: int = _setting(10_000, "Each scan keeps this many files of ignored folders.")
    ignored: bool = _setting(True, "Keep ignored and large files through a command, so that undo has them.")


@dataclass(frozen=True)
class AttachSettings:
    record: bool = _setting(True, "Record the turns of agents that `oxide attach` has given hooks.")


@dataclass(frozen=True)
class WorkerSettings:
    keep_warm: float = _setting(600, "Idle seconds after which a background process ends; 0 keeps none.")


@dataclass(frozen=True)
class UiSettings:
    theme: Literal["dark", "light"] = _setting("dark", "The colour theme.")
    bell: bool = _setting(
        True, "Ring the bell when a long turn ends or needs you, if the app is not in focus."
    )


@dataclass(frozen=True)
class Settings:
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


@dataclass(frozen=True)
class SettingDefinition:
    key: str
    type: Any
    default: Any
    meaning: str
    project: bool
    variable: str
    proposed: bool


def _describe(entries: tuple[Field[Any], ...], prefix: str = "") -> Iterator[SettingDefinition]:
    for entry in entries:
        key = prefix + entry.name
        if is_dataclass(entry.type):
            yield from _describe(fields(entry.type), f"{key}.")
        else:
            about = dict(entry.metadata)
            about["variable"] = about["variable"] or "OXIDE_" + key.upper().replace(".", "_")
            yield SettingDefinition(key, entry.type, cast(Any, entry.default_factory)(), **about)


SETTINGS = {setting.key: setting for setting in _describe(fields(Settings))}


def build(values: Mapping[str, Any], section: Any = Settings, prefix: str = "") -> Any:
    """Build the nested `Settings` from a checked value for every key."""
    return section(
        **{
            entry.name: build(values, entry.type, f"{prefix}{entry.name}.")
            if is_dataclass(entry.type)
            else values[prefix + entry.name]
            for entry in fields(section)
        }
    )
