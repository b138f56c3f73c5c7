"""The adapter that lets the git layer run hooks in the agent's sandbox."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from oxide_tui.base.sandbox_types import ScratchMount
from oxide_tui.config import LayeredConfig
from oxide_tui.secrets.secret_patterns import secret_variables


class AgentHookSandbox:
    """A `HookSandbox` with the same settings and rules as the model's commands. Its methods block."""

    def __init__(self, root: Path, config: LayeredConfig) -> None:
        self._root, self._config = root, config

    def problem(self) -> str | None:
        from oxide_tui.agent.sandbox import sandbox_problem

        return sandbox_problem()

    def obstacle(self, output: str) -> str:
        from oxide_tui.agent.sandbox import obstacle_in

        found = obstacle_in(output, network=self._config.settings.sandbox.network)
        return found.cause if found else ""

    def launcher(
        self,
        git_folders: Sequence[Path],
        readable: Sequence[Path],
        writable: Sequence[Path],
        scratch_mounts: Sequence[ScratchMount],
        variables: Mapping[str, str],
    ) -> list[str]:
        from oxide_tui.agent.sandbox import SandboxPolicy, sandboxed_command

        settings, keys = self._config.settings, secret_variables(os.environ)
        policy = SandboxPolicy(
            self._root,
            self._root,
            settings,
            [*git_folders, *(path for path in readable if not path.is_relative_to(self._root))],
            network=settings.sandbox.network,
            scratch_mounts=scratch_mounts,
            writable=writable,
            dies_with_us=False,
        )
        environment = {name: value for name, value in os.environ.items() if name not in keys}
        words, inside = sandboxed_command((), environment | dict(variables), policy, self._root)
        # git starts the hook with variables of its own, so these are given as changes.
        removed = (word for name in sorted(os.environ.keys() - inside.keys()) for word in ("-u", name))
        changed = (f"{name}={value}" for name, value in inside.items() if os.environ.get(name) != value)
        return ["env", *removed, *changed, *words]
