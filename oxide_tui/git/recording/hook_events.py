"""Turning one event of an attached agent into spans, turns and checkpoints."""

import time
from contextlib import suppress

from msgspec.structs import replace

from oxide_tui.base.text import some
from oxide_tui.calls import requests, spool, transcripts
from oxide_tui.calls.worktrees import is_inside
from oxide_tui.errors import OxideError, cause_of
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import trust
from oxide_tui.git.recording import (
    baseline,
    checkpoints,
    following,
    labelling,
    linked_turns,
    open_work,
    turns,
)
from oxide_tui.git.storage.store import StoreDamaged
from oxide_tui.git.types.attached import AgentActivity, SpooledEvent
from oxide_tui.git.types.patch import OfEdit
from oxide_tui.git.types.records import FileWrite, new_id
from oxide_tui.git.types.spans import AttachedSession, OpenWork, Span
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets.secret_patterns import mask, without_keys

UNHEARD_PROMPT = "(a prompt that no hook reported)"
_REPLY_IN_TURN = 2000  # characters, for commit subjects; the activity has the whole
_SHOWN = ("prompt", "message", "before", "after", "stop", "abort")
_FILE_TOOL_SECONDS = 2.0  # the longest that one is taken to have run, where its agent does not say
_CLOCK_JUMP = 2.0
_NO_ID = "?"  # of a background command that its agent does not keep track of, or a dialog's unnamed call


class HookEventHandler:
    def __init__(
        self, worktree: Worktree, work: OpenWork, event: SpooledEvent, files: baseline.States
    ) -> None:
        self._worktree, self._work, self._event, self._files = worktree, work, event, files
        session = AttachedSession(event.agent, event.session, "", event.time, is_active=False)
        self._session = session = work.sessions.setdefault(session.key, session)
        session.heard, session.has_ended = event.time, event.kind == "end"
        session.process = event.process or session.process
        session.transcript = (not event.subagent and event.transcript) or session.transcript
        text = event.prompt or mask(event.subject[:2000])
        self._shown = AgentActivity(
            event.kind,
            "",
            event.time,
            event.agent,
            text,
            event.call,
            event.verb,
            event.failed,
            session=event.session,
        )

    def handle(self) -> None:
        event, was_active = self._event, self._session.is_active
        self._note_that_the_agent_went_on()
        handlers = {
            "prompt": self._prompt,
            "message": lambda: self._session.messages.append(event.prompt),
            "before": self._before,
            "asked": self._asked,
            "after": self._after,
            "batch": self._batch,
            "subagent": self._turn,
            "resume": self._resume,
            **dict.fromkeys(("stop", "abort", "end", "leave"), self._stop),
        }
        self._keep_reply()
        handlers.get(event.kind, lambda: None)()
        open_work.store(self._worktree, self._work)
        shown = replace(self._shown, kind="abort") if event.kind == "end" and was_active else self._shown
        if shown.kind in _SHOWN and (turn := shown.turn or self._session.turn):
            self._worktree.journal.save(activity=replace(shown, turn=turn))

    # Prompts

    def _prompt(self) -> None:
        self._outlive()
        self._session.is_active = False
        if not self._event.call:  # or else a call brought the prompt here, and takes its own checkpoint
            self._scan()
        self._note_other_worktrees()
        self._session.started_here = self._event.started_here
        open_work.store(self._worktree, self._work)
        following.catch_up(self._worktree)
        self._begin(self._event.prompt)

    def _begin(self, prompt: str) -> str:
        worktree, event, session, head = self._worktree, self._event, self._session, self._worktree.head()
        uncommitted.save_hand_committed(worktree, head)
        last = self._work.turns.get(session.turn)
        model = event.model or (last.model if last else event.agent)
        workspace = last.workspace if last and event.kind != "prompt" else event.workspace
        turn = turns.new_turn(worktree, new_id(), head, prompt, model, session.id)
        earlier = last.prompt if last and not worktree.journal.header(last.id) else ""
        turn = replace(turn, agent=event.agent, workspace=workspace, earlier_prompt=earlier[:_REPLY_IN_TURN])
        self._work.turns[turn.id] = turn = replace(turn, prompt_key=event.prompt_key or event.prompt_id)
        session.turn, session.is_active, session.messages = turn.id, True, []
        session.causes |= {event.prompt_id: turn.id} if event.prompt_id else {}
        worktree.journal.save(turn, notes=trust.begin(worktree, turn.id))
        return turn.id

    def _keep_reply(self) -> None:
        event, session, journal = self._event, self._session, self._worktree.journal
        # A prompt that no hook reported and that made no call, such as a `!command`, is no turn's.
        id = session.causes.get(event.prompt_id, "" if event.prompt_id and session.causes else session.turn)
        if not (event.reply and (turn := self._work.turns.get(id))):
            return
        reply = mask(without_keys(event.reply))
        if turn.reply == (start := reply[:_REPLY_IN_TURN]):
            return
        self._work.turns[id] = replace(turn, reply=start)
        if stored := journal.header(id):
            journal.append(id, [], replace(stored, reply=start))
        journal.save(activity=replace(self._shown, kind="reply", turn=id, text=reply))

    def _resume(self) -> None:
        """Handle the end of a background task. What the agent then does belongs to that task's turn."""
        causes, event = self._session.causes, self._event
        if event.prompt_id not in causes and (turn := causes.get(event.task) or self._session.turn):
            self._session.turn = turn
            causes |= {event.prompt_id: turn} if event.prompt_id else {}
        if ended := [span for span in self._own_spans() if span.task and span.task == event.task]:
            for span in ended:
                span.ended = span.ended or event.time
            self._scan()

    def _turn(self) -> str:
        """Find the turn of the prompt that caused this event, and begin one if no hook reported it."""
        event, session = self._event, self._session
        if event.subagent in session.causes:
            return session.causes[event.subagent]
        is_unheard = event.prompt_id not in ("", *session.causes) and session.causes and not event.subagent
        if is_unheard or not session.turn:
            typed = transcripts.typed_command(session.transcript, event.prompt_id)
            self._begin(mask(typed) or UNHEARD_PROMPT)
        turn = session.causes.get(event.prompt_id, session.turn)
        if event.subagent:
            session.causes[event.subagent] = turn
        else:
            session.turn, session.is_active = turn, True
            self._add_messages(turn)
        return turn

    def _add_messages(self, id: str) -> None:
        """Add what the user has said in mid-turn to the turn's prompt, now that the agent acts on it."""
        messages, self._session.messages = self._session.messages, []
        if messages and (first := self._work.turns.get(id)):
            self._work.turns[id] = replace(first, prompt=(prompt := "\n\n".join((first.prompt, *messages))))
            if stored := self._worktree.journal.header(id):
                self._worktree.journal.append(id, [], replace(stored, prompt=prompt))

    def _stop(self) -> None:
        event, session = self._event, self._session
        self._outlive()
        for task in event.running_tasks or ():
            session.causes.setdefault(task, session.turn)
        for span in self._own_spans():
            is_gone = event.running_tasks is not None and span.task not in ("", _NO_ID, *event.running_tasks)
            is_gone |= event.running_tasks == [] and span.task == _NO_ID and "&" not in span.command
            if is_gone or (event.kind == "end" and not span.process):
                span.ended = span.ended or event.time
        if event.kind == "stop" and session.turn:
            # The agent's own hooks for this event run beside ours.
            self._open(Span("", session.turn, "hooks", event.time))
        if event.kind in ("stop", "abort") or self._own_spans():
            self._scan()
        self._note_other_worktrees()
        session.is_active = False

    def _note_other_worktrees(self) -> list[str]:
        roots = linked_turns.note_other_worktrees(self._worktree, self._work, self._session)
        names = [root.removeprefix(f"{self._worktree.root}/") for root in roots]
        return [f"Made changes in {some(names)}. Undo takes them back with this turn."] if names else []

    def _outlive(self) -> None:
        """Count a command that is still running when its prompt ends as a background command."""
        open_work.observe(self._work)
        for span in self._own_spans():
            if span.kind == "command" and span.process and not span.ended and not span.subagent:
                span.kind = "background"

    # Calls

    def _before(self) -> None:
        worktree, event = self._worktree, self._event
        span = Span(event.call, self._turn(), "edit" if self._files else "command", event.time)
        span.session, self._shown = self._session.key, replace(self._shown, turn=span.turn)
        if self._files:
            checkpoints.checkpoint_files(worktree, self._work, self._files, event.changed_at, remember=True)
            files = [path for path in self._files if not any(p.startswith(f"{path}/") for p in self._files)]
            self._open(replace(span, paths=list(self._files), endangered=files, request=event.request))
            return
        if event.verb == "Run":
            span = open_work.with_command(worktree, span, event.subject, event.workdir, self._session.began)
            span.endangered = list(filter(self._is_kept_here, span.endangered))
            span.uncopied = {path: was for path, was in span.uncopied.items() if self._is_kept_here(path)}
        if time.monotonic() - event.tick > spool.HOOK_PATIENCE:
            self._open(span)  # its hook has given up, so the command may have begun
            self._scan()
        else:
            self._scan(span.endangered)
            self._open(replace(span, opened=time.time(), tick=time.monotonic()))

    def _is_kept_here(self, path: str) -> bool:
        """Whether this worktree keeps a path that a command names. Only one does, so undo writes it once."""
        root, place = str(self._worktree.root), self._worktree.disk.place(path)
        holders = [each for each in (root, *self._event.other_roots) if is_inside(place, each)]
        return max(holders, key=len) == root if holders else self._event.keeps_outside

    def _asked(self) -> None:
        """Note a permission dialog. The event names no call, so it is the newest of that kind."""
        command = open_work.command_text(self._event.subject) if self._event.verb == "Run" else ""
        calls = [span for span in self._own_spans() if span.kind in ("edit", "command")]
        waiting = [span for span in calls if span.command == command or self._event.subject == _NO_ID]
        if waiting:
            waiting[-1].asked = True
            labelling.relabel(self._worktree, self._work, waiting[-1].after)

    def _after(self) -> None:
        event = self._event
        span = next(
            (s for s in reversed(self._unreported()) if s.id == event.call and s.kind != "hooks"), None
        )
        if span is None:
            self._shown = replace(self._shown, kind="")
            return
        notes = self._close_edit(span) if span.kind == "edit" else self._close_command(span)
        notes += self._note_other_worktrees() if span.kind != "edit" else []
        journal = self._worktree.journal
        own = [write for id, write in journal.changes(span.after) if id == span.turn and write.is_file]
        edit = OfEdit(span.turn, journal.first_number(span.turn, span.after), journal.write_count(span.turn))
        self._shown = replace(self._shown, turn=span.turn, edit=edit if own else None, notes=tuple(notes))
        if notes:
            with suppress(OSError):  # the turn has them too
                spool.warn(str(self._worktree.root), event.session, notes)
        if not event.denied:
            paths = span.paths if span.kind == "edit" else []
            self._open(Span(span.id, span.turn, "hooks", event.time, paths=paths))

    def _close_edit(self, span: Span) -> list[str]:
        worktree, event = self._worktree, self._event
        now = self._files or worktree.disk.read_all(span.paths)
        span.outcome, span.ended = "denied" if event.failed else "finished", event.time
        span.began = event.time - (_FILE_TOOL_SECONDS if event.seconds is None else event.seconds)
        if span.asked:
            self._log_what_was_saved_at_the_dialog(span, now)
        found = checkpoints.checkpoint_files(worktree, self._work, now, event.changed_at)
        span.fulfilled_by += [] if event.failed else [write.sequence for write in found]
        labelling.close(worktree, self._work, span)
        span.request = None
        return []

    def _log_what_was_saved_at_the_dialog(self, span: Span, now: baseline.States) -> None:
        """Where no watcher saw the user's version of the file, work it out by taking the tool's edit back."""
        worktree = self._worktree
        for path, state in ((path, state) for path, state in now.items() if state and state.blob):
            with suppress(StoreDamaged):
                content = worktree.store.get(state.blob)
                earlier = requests.without_edit(span.request, worktree.disk.place(path), content)
                if earlier is None or span.fulfilled_by:
                    continue
                mine = replace(state, blob=worktree.store.put(earlier))
                was = checkpoints.known_states(worktree, baseline.load(worktree), {path: mine}).get(path)
                if (
                    was
                    and was != mine
                    and not labelling.is_reformatting(worktree, FileWrite(path, was, mine))
                ):
                    worktree.journal.append("", [FileWrite(path, was, mine, span.opened)])

    def _close_command(self, span: Span) -> list[str]:
        event = self._event
        ending = (
            None if event.seconds is not None else transcripts.ending_of(self._session.transcript, span.id)
        )
        span.clock_jumped = abs((event.time - span.opened) - (event.tick - span.tick)) > _CLOCK_JUMP
        span.outcome, span.ended = "denied" if event.denied else "finished", event.time
        span.kind, span.began = "command", span.began or (None if span.asked else span.opened)
        if ending:
            open_work.apply_ending(span, ending)
            # It is a poll that reports the end, perhaps long after.
            span.outcome = "unknown" if event.time - ending.time > _CLOCK_JUMP else span.outcome
        elif event.seconds is not None:
            span.set_duration(event.seconds)
        if not span.is_open:  # a scan saw its process go, and had less evidence
            labelling.relabel(self._worktree, self._work, span.after)
        notes = self._scan()
        if span.is_open:  # the scan failed, so a later one closes it, and must go by the times
            span.outcome = "denied" if event.denied else "unknown"
        if event.lingers and not event.denied:
            self._session.causes |= {event.task: span.turn} if event.task else {}
            lingering = Span(span.id, span.turn, "background", event.time, task=event.task or _NO_ID)
            self._open(replace(lingering, paths=span.paths, git_verbs=span.git_verbs, command=span.command))
        return notes

    def _batch(self) -> None:
        """Handle the end of a batch of calls, by which the agent's own hooks for them have all run."""
        worktree, event = self._worktree, self._event
        spans = [span for span in self._own_spans() if span.subagent == event.subagent]
        refused = [s for s in spans if s.kind in ("edit", "command") and s.id in event.calls]
        hooks = [span for span in spans if span.kind == "hooks" and span.id in event.calls]
        checkpoints.checkpoint_files(worktree, self._work, self._files, event.changed_at)
        for span in hooks:
            span.outcome = "finished"
            changes = (write for _, write in worktree.journal.changes(span.after) if write.path in span.paths)
            span.fulfilled_by += [w.sequence for w in changes if w.time <= (span.ended or event.time)]
        for span in refused:
            span.outcome = "denied"
        labelling.close(worktree, self._work, *refused)
        if hooks:
            labelling.relabel(worktree, self._work, min(span.after for span in hooks))

    def _note_that_the_agent_went_on(self) -> None:
        event = self._event
        if event.kind not in ("prompt", "before", "batch", "stop", "abort"):
            return
        for span in (span for span in self._unreported() if span.subagent == event.subagent):
            if span.kind == "hooks":
                span.ended = span.ended or event.time
            elif span.left_behind is None and span.kind != "background":
                span.left_behind = event.time

    def _open(self, span: Span) -> None:
        span.after, span.session = self._worktree.journal.last_sequence(), self._session.key
        span.subagent, span.tick = self._event.subagent, span.tick or self._event.tick
        self._work.spans.append(span)

    def _own_spans(self) -> list[Span]:
        return [span for span in self._work.open_spans if span.session == self._session.key]

    def _unreported(self) -> list[Span]:
        """List the session's spans that are open, or whose closing event may still come."""
        own = (span for span in self._work.spans if span.session == self._session.key)
        return [span for span in own if span.is_open or span.awaits_its_event]

    def _scan(self, named: list[str] | None = None) -> list[str]:
        """Take a checkpoint, and return its notes. One that fails must not hold up the events after it."""
        try:
            return open_work.scan(self._worktree, self._work, named or ()).notes
        except (OSError, OxideError) as error:
            spool.miss(str(self._worktree.root), self._event.agent, cause_of(error))
            return []
