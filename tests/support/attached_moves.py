"""The state machine's moves for an attached agent, whose hooks are all that oxide hears of its work.

A line that a background command wrote starts with "maybe", since it may rightly be called uncertain.
"""

import time

from tests.formats.stored import ask
from tests.support.claude_session import ClaudeSession
from tests.support.moves import booleans, files, move, one_to_three, places, tally

# Authors are told apart by when files were saved, so the user must be no quicker than a person is.
_DIALOG_SECONDS, _AFTER_ESC_SECONDS, _BETWEEN_CALLS_SECONDS = 2.5, 1.5, 0.03
EXACT_UNDOS = ("attached", "interrupted", "background", "subagent", "two sessions")

sessions = ["one", "two"]
writers = ["tool", "command", "unnamed command"]
additions = (writers, files, places)
calls = ([*writers, *writers, "delete", "chmod", "user", "log", "message"], files, places)
endings = ["undo", "commit", "leave"]


class AttachedMoves:
    """A change is a kind of call, a file and a place in it. An ending is what is done with the turn."""

    def __init__(self):
        super().__init__()
        self.sessions = {}
        self.prompted = {}  # the prompt behind each line whose turn has not been looked up yet

    def session(self, name):
        if name not in self.sessions:
            self.sessions[name] = ClaudeSession(self.repo, name)
        return self.sessions[name]

    def end_sessions(self):
        for session in self.sessions.values():
            session.send("SessionEnd", reason="prompt_input_exit")

    def send_prompt(self, session):
        text = f"Prompt {next(self.numbers)}"
        session.prompt(text)
        return text

    def begin_call(self, session, change, subagent="", then=""):
        kind, name, _ = change
        if kind != "tool":
            scripts = {"command": f"./edit {name}", "delete": f"rm -f {name}", "chmod": f"chmod +x {name}"}
            return session.begin("Bash", {"command": scripts.get(kind, "make") + then}, subagent)
        path, line = str(self.repo.path / name), f"ai {next(self.numbers)}\n"
        if not (lines := self.on_disk().get(name, "").splitlines(keepends=True)):
            return session.begin("Write", {"file_path": path, "content": line}, subagent)
        old = lines[change[2] % len(lines)]
        return session.begin(
            "Edit", {"file_path": path, "old_string": old, "new_string": line + old}, subagent
        )

    def perform(self, call, change, prompt):
        earlier, given, name = self.lines("ai"), call["tool_input"], change[1]
        if call["tool_name"] == "Bash":
            self.change_as_a_command(*change)
        elif call["tool_name"] == "Write":
            self.repo.write(name, given["content"])
        else:
            self.repo.replace(name, given["old_string"], given["new_string"])
        self.prompted |= dict.fromkeys(self.lines("ai") - earlier, prompt)

    def make_call(self, session, change, prompt, subagent=""):
        call = self.begin_call(session, change, subagent)
        with session.running(call):
            self.perform(call, change, prompt)

    def save_by_hand(self, name):
        """Add a line at the end, where no call that is waiting is disturbed by it."""
        time.sleep(_BETWEEN_CALLS_SECONDS)
        self.repo.write(name, f"{self.on_disk().get(name, '')}user {next(self.numbers)}\n")
        time.sleep(_BETWEEN_CALLS_SECONDS)

    def look_at_the_log(self):
        status, _, errors = ask(self.repo.path, "log", "-n1")
        assert status == 0 and "not recorded" not in errors, errors

    def turns_of(self, *prompts):
        """The turns of these prompts, newest first. No prompt has two, and each of their lines has one."""
        self.look_at_the_log()
        newest = self.wait(self.work.git.turns(len(prompts) + 2))
        turns = [turn for turn in newest if turn.prompt.partition("\n")[0] in prompts]
        ids = {turn.prompt.partition("\n")[0]: turn.id for turn in turns}
        assert len(ids) == len(turns), turns
        for line in self.lines("ai") & self.prompted.keys():
            assert self.prompted[line] in ids, f"{self.prompted[line]} wrote {line!r}, but has no turn"
            self.writers[line] = ids[self.prompted[line]]
        self.prompted = {}
        return turns

    def end_turn(self, kind, prompt, before, ending, *, by_hand=False):
        """Commit or undo a prompt's turn, or leave it for later moves."""
        turns = self.turns_of(prompt)
        if turns and ending == "commit":
            self.wait(self.try_commit(turns[0].id))
        if by_hand:
            self.by_hand()
        elif turns:
            self.undo_to, self.redo_to = [*self.undo_to, before], []
        else:
            assert self.repo.state() == before
        if turns and ending == "undo":
            self.undo()
            tally[f"exact undo, {kind}"] += not by_hand

    def end_two_turns(self, kind, prompts, before, ending):
        """Their order on the stack is left open, so they are rewound together."""
        turns = self.turns_of(*prompts)
        assert len(turns) == 2, turns
        if ending == "undo":
            assert self.step("rewind", self.work.rewind(turns[-1].id))
            assert self.repo.state() == before
            tally[f"exact undo, {kind}"] += 1
        elif ending == "commit":
            self.wait(self.try_commit(turns[0].id))
        self.by_hand()

    @move(5, name=sessions, changes=one_to_three(calls), ending=endings)
    def attached_turn(self, name, changes, ending):
        session, before = self.session(name), self.repo.state()
        prompt = self.send_prompt(session)
        for change in changes:
            if change[0] == "user":
                self.save_by_hand(change[1])
            elif change[0] == "log":
                self.look_at_the_log()
            elif change[0] == "message":
                session.add_to_prompt("And one more thing")
            else:
                self.make_call(session, change, prompt)
        session.stop()
        self.end_turn("attached", prompt, before, ending, by_hand=any(each[0] == "user" for each in changes))

    @move(1, name=sessions, change=additions, mine=files, ending=endings)
    def approve_at_a_dialog(self, name, change, mine, ending):
        session = self.session(name)
        prompt = self.send_prompt(session)
        call = self.begin_call(session, change)
        session.open_dialog(call)
        if call["tool_name"] != "Write" or mine != change[1]:  # Claude Code would refuse that write
            self.save_by_hand(mine)
        if mine == change[1]:  # only a watcher sees a version that the call then changes again
            self.wait(self.work.git.versions(mine))
        time.sleep(_DIALOG_SECONDS)
        with session.running(call):
            self.perform(call, change, prompt)
        session.stop()
        self.end_turn("dialog", prompt, None, ending, by_hand=True)

    @move(1, name=sessions, change=additions, mine=files, with_comment=booleans)
    def deny_at_a_dialog(self, name, change, mine, with_comment):
        session = self.session(name)
        prompt = self.send_prompt(session)
        call = self.begin_call(session, change)
        session.open_dialog(call)
        self.save_by_hand(mine)
        session.deny(call, with_comment=with_comment)
        assert not self.turns_of(prompt)
        self.by_hand()

    @move(
        2,
        name=sessions,
        change=(["delete", "command"], files, places),
        mine=[None, None, None, "a.txt", "dir/c.txt"],
        ending=endings,
    )
    def interrupted_turn(self, name, change, mine, ending):
        session, before = self.session(name), self.repo.state()
        prompt = self.send_prompt(session)
        call = self.begin_call(session, change, then="; sleep 60")
        self.perform(call, change, prompt)
        session.interrupt(call)
        if mine := mine != change[1] and mine:  # with no watcher, two saves of one file are one change
            time.sleep(_AFTER_ESC_SECONDS)
            self.save_by_hand(mine)
        self.end_turn("interrupted", prompt, before, ending, by_hand=bool(mine))

    @move(2, name=sessions, file=files, place=places, removes=booleans, names_it=booleans)
    def background_command(self, name, file, place, removes, names_it):
        """It changes a file after its prompt was answered. Even an uncertain removal needs no option."""
        session, before = self.session(name), self.repo.state()
        prompt = self.send_prompt(session)
        task = session.start_background_command(f"./slow {file}" if names_it else "./slow")
        session.stop()
        if removes := removes and self.repo.exists(file):
            self.change_as_a_command("delete", file, place)
        else:
            self.repo.write(file, self.with_line(file, place, "maybe"))
        session.end_task(task)
        assert self.turns_of(prompt)
        assert self.step("undo", self.work.git.undo(restore_uncertain=not removes))
        assert self.repo.state() == before
        tally["exact undo, background"] += 1
        self.redo_to = []

    @move(2, name=sessions, delegated=additions, later=additions, overlaps=booleans, ending=endings)
    def background_subagent(self, name, delegated, later, overlaps, ending):
        """It works during the next prompt, or after that."""
        session, before = self.session(name), self.repo.state()
        first = self.send_prompt(session)
        subagent = session.start_subagent()
        session.stop()
        second = self.send_prompt(session)
        self.make_call(session, later, second)
        if not overlaps:
            session.stop()
        self.make_call(session, delegated, first, subagent)
        if overlaps:
            session.stop()
        session.end_task(subagent)
        self.end_two_turns("subagent", (first, second), before, ending)

    @move(2, first=additions, between=additions, last=additions, ending=endings)
    def two_sessions_at_once(self, first, between, last, ending):
        one, two, before = self.session("one"), self.session("two"), self.repo.state()
        prompts = self.send_prompt(one), self.send_prompt(two)
        self.make_call(one, first, prompts[0])
        self.make_call(two, between, prompts[1])
        self.make_call(one, last, prompts[0])
        two.stop()
        one.stop()
        self.end_two_turns("two sessions", prompts, before, ending)
