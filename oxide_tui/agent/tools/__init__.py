"""The model's tools. To add one, write a `Tool` and list it here."""

from oxide_tui.agent.tools.base import Tool
from oxide_tui.agent.tools.edit_file import EditFile
from oxide_tui.agent.tools.list_files import ListFiles
from oxide_tui.agent.tools.read_file import ReadFile
from oxide_tui.agent.tools.run_command import RunCommand
from oxide_tui.agent.tools.search import Search
from oxide_tui.agent.tools.write_file import WriteFile

TOOLS: tuple[type[Tool], ...] = (ReadFile, EditFile, WriteFile, RunCommand, Search, ListFiles)
