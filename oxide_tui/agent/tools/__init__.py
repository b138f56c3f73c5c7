"""The model's tools. To add one, write a `@tool` and list it here, or add it to a session's `Registry`."""

from oxide_tui.agent.tools import editing, listing, planning, reading, running, searching

BUILT_IN = (
    *(reading.read_file, editing.edit_file, editing.write_file),
    *(running.run_command, searching.search, listing.list_files),
    planning.update_plan,
)
