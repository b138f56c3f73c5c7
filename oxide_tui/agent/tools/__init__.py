"""The model's tools. To add one, write a `@tool` and list it here, or add it to a `ToolRegistry`."""

from oxide_tui.agent.tools import (
    delegating,
    editing,
    fetching,
    listing,
    patching,
    planning,
    reading,
    running,
    searching,
)

BUILT_IN = (
    *(reading.read_file, editing.edit_file, patching.apply_patch, editing.write_file),
    *(running.run_command, running.command_output, running.stop_command),
    *(searching.search, listing.list_files, delegating.delegate, fetching.fetch_url),
    planning.update_plan,
)
