"""Expanding `/NAME words` into the prompt that the agent gets."""

import asyncio
from collections.abc import Sequence

from oxide_tui.agent.commands.shell import ShellCommand
from oxide_tui.agent.events import Notice, ToolFinished, ToolStarted
from oxide_tui.agent.extensions.template_arguments import fill_template
from oxide_tui.agent.extensions.templates import PromptTemplate
from oxide_tui.agent.files.private_paths import real_path
from oxide_tui.agent.protocol import AgentHost, TurnRequest
from oxide_tui.agent.rules import ToolDenied
from oxide_tui.agent.tools.skills import skill_block
from oxide_tui.base.mentions import is_file, mention_of
from oxide_tui.base.text import one_line
from oxide_tui.git.types.records import new_id
from oxide_tui.llm.conversation import sendable


async def expand_template(
    template: PromptTemplate, request: TurnRequest, host: AgentHost, session: str
) -> tuple[str, str]:
    """Return a template's prompt, and the part of it whose `@path`s are attached.

    That part leaves out the output of commands.
    """
    variables = {
        "CLAUDE_SKILL_DIR": str(template.folder),
        "CLAUDE_PROJECT_DIR": str(host.root),
        "CLAUDE_SESSION_ID": session,
    }
    parts = await asyncio.to_thread(fill_template, template, request.prompt, variables)
    prompt, mentions = "", list[str]()
    for kind, text in parts:
        prompt += await _output_of(text, host, read_only=request.read_only) if kind == "shell" else text
        if kind != "shell":
            mentions += [text] if kind == "prose" else await _files_at(text, host)
    if template.kind == "skill":
        prompt = f"Use this skill now.\n\n{await asyncio.to_thread(skill_block, template, prompt)}"
    return prompt, "\n".join(mentions)


async def _files_at(given: str, host: AgentHost) -> Sequence[str]:
    """Return a mention of the file, or of each file in the folder."""
    path = real_path(host.workspace / given.replace("\0", ""))
    names = await host.list_files()
    found = [name for name in names if f"{host.workspace}/{name}".startswith(f"{path}/")]
    if not found and not is_file(host.workspace, given):
        host.emit(Notice(f"Not attached: there is no file at {one_line(given, 200)}.", "warning"))
    return [*map(mention_of, found or [given])]


async def _output_of(line: str, host: AgentHost, *, read_only: bool) -> str:
    job = ShellCommand(host, f"snippet-{new_id(8)}", line, host.workspace, host.settings.commands.timeout)
    summary, text = "interrupted", ""
    host.emit(ToolStarted(job.call, "command", "Run", line))
    try:
        if read_only or "\0" in line:
            summary = "read-only turn" if read_only else "holds a NUL character"
            text = f"[`{line}` was not run: {summary}.]"
        else:
            await job.run(await job.ask())
            summary = "timed out" if job.status is None else f"exit {job.status}"
            text = job.transcript() + (f"\n[{summary}]" if job.status != 0 else "")
    except ToolDenied as denial:
        summary, text = denial.summary, f"[`{line}`: {denial}]"
    finally:
        host.emit(ToolFinished(job.call, job.status == 0, summary, sendable(text)))
    return text
