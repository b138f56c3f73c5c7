"""The `update_plan` tool."""

from typing import Annotated, get_args, get_type_hints

from oxide_tui.agent.events import PlanStep, PlanUpdated
from oxide_tui.agent.tools.base import ToolContext, ToolResult, tool

_STATUS = {"type": "string", "enum": [*get_args(get_type_hints(PlanStep)["status"])]}
_STEP = {
    "type": "object",
    "properties": {"step": {"type": "string"}, "status": _STATUS},
    "required": ["step", "status"],
}


@tool("shows", "Plan")
async def update_plan(
    context: ToolContext,
    plan: Annotated[list[dict[str, str]], {"type": "array", "items": _STEP, "maxItems": 50}],
) -> ToolResult:
    """Show the user a checklist, for work of several steps. Send it whole, and again as steps are done."""
    steps = tuple(PlanStep(each["step"], each["status"]) for each in plan)  # type: ignore[arg-type]
    context.host.emit(PlanUpdated(steps))
    return ToolResult("Shown.", f"{sum(step.status == 'completed' for step in steps)} of {len(steps)} done")
