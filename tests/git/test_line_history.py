import random

from oxide_tui.git.attribution.line_history import LineHistory


def test_a_line_keeps_its_number_and_the_same_text_typed_again_is_another():
    history = LineHistory(b"a\nb\nc\n")
    (replaced,) = history.advance(b"a\nB\nc\n")
    (again,) = history.advance(b"a\nB\nc\nb\n")
    assert (list(replaced.removed), list(replaced.added), list(again.added)) == ([1], [3], [4])
    assert history.current == [0, 3, 2, 4]
    assert [history.added_in[line] for line in history.current] == [0, 1, 0, 2]
    assert history.removed_in == {1: 1}
    assert history.join(history.all_lines()) == b"a\nb\nB\nc\nb\n"


def test_a_former_last_line_does_not_run_into_the_next():
    history = LineHistory(b"a\nb")
    history.advance(b"a\nc")
    assert history.join(history.all_lines()) == b"a\nb\nc"


def test_every_version_is_a_selection_of_all_lines():
    for seed in range(200):
        chance = random.Random(seed)
        words = [b"a\n", b"b\n", b"b\r\n", b"\n", b"c\rd\n", b"\xff\0\n", b"e\n"]
        lines, versions = chance.choices(words, k=chance.randrange(8)), []
        for _ in range(6):
            at = chance.randrange(len(lines) + 1)
            lines[at : at + chance.randrange(4)] = chance.choices(words, k=chance.randrange(4))
            versions.append(b"".join(lines).removesuffix(chance.choice([b"", b"\n"])))
        history = LineHistory(versions[0])
        for content in versions[1:]:
            history.advance(content)
            assert history.join(history.current) == content
        for number, content in enumerate(versions):
            alive = (
                line
                for line in history.all_lines()
                if history.added_in[line] <= number < history.removed_in.get(line, len(versions))
            )
            assert history.join(alive) == content
