"""`oxide config`, and `oxide completion`."""

from argparse import Namespace
from typing import Literal, get_args, get_origin

from oxide_tui.cli.output import errors, out
from oxide_tui.cli.parsing.arguments import build_parser
from oxide_tui.cli.workspace import workspace_for
from oxide_tui.config import SETTINGS, LayeredConfig
from oxide_tui.config.files import files_of, write_setting
from oxide_tui.config.layers import DEFAULT, override_note
from oxide_tui.config.table import SettingDefinition
from oxide_tui.config.values import as_toml, check, from_text, lookup
from oxide_tui.errors import Refused
from oxide_tui.git.opening import open_folder
from oxide_tui.git.storage.identity import write_identity_files


def _config(options: Namespace) -> LayeredConfig:
    config = workspace_for(options, batch=False).config
    for warning in config.warnings:
        errors.line(warning, "yellow")
    return config


def show_list(options: Namespace) -> None:
    config = _config(options)
    rows = [(key, as_toml(config.value(key)), config.source(key)) for key in SETTINGS]
    width = max(len(key) for key in SETTINGS)
    for key, value, source in rows:
        source += "; off in `run` and `wrap`" if key == "commit.auto" and source == DEFAULT else ""
        out.spans(
            (f"{key:<{width}} = ", ""),
            (f"{value:<12}", "bold" if config.is_set(key) else ""),
            (f"  # {source}", "dim"),
        )


def get(options: Namespace) -> None:
    value = _config(options).value(options.key)
    out.line(value if isinstance(value, str) else as_toml(value))


def put(options: Namespace) -> None:
    """Store or remove one setting. It reads no other, so that it can mend a wrong one."""
    location = open_folder(options.folder)
    user, project, switches = files_of(location.root, location.repository)
    file = project if options.project else switches if options.repo else user
    if options.value is None:
        if not write_setting(file, options.key, None):
            lookup(options.key, "oxide config")
            raise Refused(
                f"`{options.key}` is not set in {file}. `oxide config` shows where each value is from."
            )
        out.line(f"Removed {options.key} from {file}.")
        return
    value = from_text(options.key, options.value, "oxide config")
    check(options.key, value, "oxide config")
    setting = lookup(options.key, "oxide config")[0]
    if options.project and not (setting.project or setting.proposed):
        raise Refused(f"A repository's own file may not set `{options.key}`. Use --repo.")
    write_setting(file, options.key, value)
    write_identity_files(location)
    out.line(f"Set {options.key} = {as_toml(value)} in {file}.{override_note(options.key)}")


def reference_table() -> str:
    def row(setting: SettingDefinition) -> str:
        choices = get_args(setting.type) if get_origin(setting.type) is Literal else ()
        meaning = setting.meaning + (
            f" One of {', '.join(f'`{each}`' for each in choices)}." if choices else ""
        )
        in_project = "if you agree" if setting.proposed else "yes" * setting.project
        return f"| `{setting.key}` | `{as_toml(setting.default)}` | {in_project} | {meaning} |"

    head = "| Setting | Default | In `.oxide.toml` | Meaning |", "|---|---|---|---|"
    return "\n".join((*head, *map(row, SETTINGS.values())))


def reference(options: Namespace) -> None:
    out.line(reference_table())


def completion(options: Namespace) -> None:
    import shtab

    out.line(shtab.complete(build_parser(), options.shell))
