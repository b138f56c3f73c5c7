import os
import re

import pytest

from oxide_tui.agent.output_limits import MAX_BYTES, MAX_FILE_BYTES
from tests.support.host import FolderHost
from tests.support.repository import Repository

BOM = b"\xef\xbb\xbf"


@pytest.fixture
def edit(use):
    return lambda old, new, path="file", **more: use(
        "edit_file", path=path, old_string=old, new_string=new, **more
    )


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (BOM + b"one\r\ntwo\r\nthree\r\n", "one\ntwo", "one\n2", BOM + b"one\r\n2\r\nthree\r\n"),
        (b"one\r\ntwo\r\n", "one\r\ntwo", "1\r\n2", b"1\r\n2\r\n"),
        (b"one\r\ntwo", "two", "two\nthree", b"one\r\ntwo\r\nthree"),
        (b"one\r\ntwo\r\n", "\ntwo", "", b"one\r\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nB\nc\n", b"a\r\nB\nc\r\nd\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "top\na\nb\nc\n", b"top\r\na\r\nb\nc\r\nd\n"),
        (b"a\nb\r\nc\n", "b", "b\nmore", b"a\nb\r\nmore\r\nc\n"),
        (b"one\ntwo", "two\n", "2\n", b"one\n2"),
        (b"a\rb\x0cc\n", "c", "C", b"a\rb\x0cC\n"),
        (b"caf\xe9\nsize = 1\n", "size = 1", "size = 2", b"caf\xe9\nsize = 2\n"),
        (b"a.*b\n", ".*", r"\1\g<0>", b"a\\1\\g<0>b\n"),
    ],
)
async def test_an_edit_changes_only_the_bytes_it_means_to(edit, repo, before, old, new, after):
    repo.write("file", before)
    await edit(old, new)
    assert (repo.path / "file").read_bytes() == after


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (BOM + b"one\r\ntwo\r\n", "one\n2\n3\n", BOM + b"one\r\n2\r\n3\r\n"),
        (BOM + b"one\n", "\ufeff1\n", BOM + b"1\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nC\nd\n", b"a\r\nb\nC\r\nd\r\n"),
        (b"", "a\r\n", b"a\r\n"),
    ],
)
async def test_a_whole_write_keeps_line_ends_and_byte_order_mark(use, repo, before, content, after):
    repo.write("file", before)
    await use("read_file", path="file")
    await use("write_file", path="file", content=content)
    assert (repo.path / "file").read_bytes() == after


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"caf\xe9 old\n", "not UTF-8"),
        ("old\n".encode("utf-16")[:-1], "UTF-16"),
        ("old\n".encode("utf-16-be"), "UTF-16"),
        ("old\n".encode("utf-32"), "UTF-32"),
        (b"\x89PNG\0\0old", "binary"),
    ],
)
async def test_what_would_damage_another_encoding_is_refused_with_the_cause(
    use, edit, host, repo, content, cause
):
    repo.write("file", content)
    assert cause in await use("read_file", path="file")
    assert cause in await edit("old", "né")
    assert cause in await use("write_file", path="file", content="new\n")
    assert not host.written


async def test_a_long_file_of_mixed_line_ends_takes_a_narrow_change_and_refuses_a_wide_one(use, repo):
    before = "first\n" + "a\r\nb\n" * 10_000 + "last\r\n"
    repo.write("file", before)
    for offset in range(1, 20_003, 2000):
        await use("read_file", path="file", offset=offset)
    sent = before.replace("\r", "").replace("first", "1st")
    assert "smaller edits" in await use("write_file", path="file", content=sent.replace("last", "end"))
    await use("write_file", path="file", content=sent)
    assert repo.read("file") == before.replace("first", "1st")


async def test_a_match_must_be_unique_unless_all_are_replaced(edit, repo):
    repo.write("file", "x = 1\r\naaa\r\nx = 1\r\n")
    assert "lines 1, 3" in await edit("x = 1", "y")
    assert "more than once" in await edit("aa", "b")
    await edit("x = 1\n", "y\nz\n", replace_all="True")
    assert repo.read("file") == "y\r\nz\r\naaa\r\ny\r\nz\r\n"


@pytest.mark.parametrize("old", ["def total(items):\n  return sum(items)", "return summ(item)"])
async def test_a_miss_shows_the_nearest_text(edit, repo, old):
    repo.write("file", "import os\n" * 5000 + "def total(items):\n\treturn sum(items)\n" + "pass\n" * 50)
    told = await edit(old, "x")
    assert "5002\t\treturn sum(items)" in told and told.count("\n") < 10


@pytest.mark.parametrize(
    ("old", "new", "told"), [("", "x", "empty"), ("1", "1", "same"), ("@@@@", "x", "Nothing there")]
)
async def test_an_edit_that_can_do_nothing_says_so(edit, host, old, new, told):
    assert told in await edit(old, new, "util.py") and not host.written


async def test_a_write_over_an_unseen_change_is_refused_until_the_file_is_read_again(use, edit, repo):
    await use("read_file", path="./util.py")
    repo.write("util.py", "size = 1  # mine\n")
    assert "read it again" in await use("write_file", path="util.py", content="size = 2\n")
    assert "read it again" in await edit("1", "2", "util.py")
    await use("read_file", path="util.py")
    await edit("1", "2", "util.py")
    await edit("2", "3", "util.py")
    assert repo.read("util.py") == "size = 3  # mine\n"


async def test_an_unread_file_may_be_edited_but_not_replaced(use, edit, repo):
    await edit("1", "2", "util.py")
    assert "read it again" in await use("write_file", path="util.py", content="gone\n")
    assert repo.read("util.py") == "size = 2\n"


async def test_a_file_is_replaced_only_once_every_line_has_been_shown(use, edit, repo):
    repo.write("file", "".join(f"row {number}\n" for number in range(3000)))
    await use("read_file", path="file")
    await use("read_file", path="file", offset=2500)
    assert "offset=2001" in await use("write_file", path="file", content="short\n")
    await edit("row 0\n", "")
    await use("read_file", path="file", offset=2001)
    assert "offset=1 " in await use("write_file", path="file", content="short\n")
    await use("read_file", path="file")
    await use("read_file", path="file", offset=1990)
    await use("read_file", path="file", limit=1)
    assert "Replaced" in await use("write_file", path="file", content="short\n")


async def test_a_cut_line_is_neither_replaced_nor_copied(use, edit, host, repo):
    repo.write("file", "first\n" + "x" * 3000 + "\n")
    cut = (await use("read_file", path="file")).rpartition("\t")[2]
    assert "offset=2" in await use("write_file", path="file", content="first\nxxx\n")
    assert "line cut" in await use("write_file", path="copy", content=cut)
    assert "line cut" in await edit("first", cut) and not host.written
    assert "Edited" in await edit("first", "1st")


async def test_a_file_that_the_model_made_may_be_replaced_or_made_again(use, repo):
    await use("write_file", path="deep/new.py", content="1")
    assert "Replaced" in await use("write_file", path="deep/new.py", content="2")
    (repo.path / "deep/new.py").unlink()
    assert "Created" in await use("write_file", path="deep/new.py", content="3")


@pytest.mark.parametrize(
    "path",
    [
        *("../new", "out/new", "dangling", "loop/new", "loop/../out/new", "~/new", "a\0b", "n" * 5000),
        *(".git/info/new", ".GIT/new", "sub/.git", "sub/.g\u200cit/config", "hooks/new", "mirror/hooks/new"),
        *("util.py/new", "folder/", "."),
    ],
    ids=lambda path: ascii(path[:20]),
)
async def test_writes_stay_in_the_workspace_and_out_of_git(use, host, repo, home, path):
    links = {"out": home, "dangling": home / "new", "loop": "loop", "hooks": ".git/hooks"}
    for name, target in links.items():
        (repo.path / name).symlink_to(target)
    if path.startswith("mirror"):
        Repository.create(repo.path / "mirror", "--bare", commit=False)
    assert (await use("write_file", path=path, content="x")).startswith("Error")
    assert not host.written


async def test_a_symlink_inside_the_workspace_is_written_through(edit, repo):
    (repo.path / "alias").symlink_to("util.py")
    await edit("1", "2", str(repo.path / "alias"))
    assert repo.read("util.py") == "size = 2\n" and (repo.path / "alias").is_symlink()


async def test_our_folders_and_credentials_are_closed_even_inside_the_workspace(use, home, monkeypatch):
    monkeypatch.delenv("OXIDE_HOME")
    (home / ".ssh").mkdir()
    (home / ".ssh/id").write_text("hidden words")
    at_home = FolderHost(home)
    assert "off limits" in await use("write_file", at_home, path=".config/oxide/config.toml", content="x")
    assert "off limits" in await use("read_file", at_home, path=".ssh/id")
    assert "hidden" not in await use("search", at_home, pattern="words")


async def test_pipes_and_huge_files_are_refused_without_being_read(use, edit, repo):
    os.mkfifo(repo.path / "file")
    assert "pipe" in await use("read_file", path="file") and "pipe" in await edit("a", "b")
    repo.write("huge", "")
    os.truncate(repo.path / "huge", MAX_FILE_BYTES * 1000)
    assert "at most" in await use("read_file", path="huge")


@pytest.mark.parametrize("width", [1, 100])
async def test_reading_is_capped_and_continues_by_offset(use, repo, width):
    lines = [f"{number:0{width}}" for number in range(2500)]
    repo.write("file", "\n".join(lines))
    pages = [await use("read_file", path="file")]
    while more := re.search(r"offset=(\d+)", pages[-1]):
        pages.append(await use("read_file", path="file", offset=more[1]))
    assert len(pages) > 1 and all(len(page) < MAX_BYTES + 100 for page in pages)
    assert re.findall(r"\d+\t(\d+)", "\n".join(pages)) == lines


async def test_reading_a_part_a_long_line_and_past_the_end(use, repo):
    assert (await use("read_file", path="poem.txt", offset=3, limit=2)).startswith(
        "3\tverse 03\n4\tverse 04\n["
    )
    assert "only 40 lines" in await use("read_file", path="poem.txt", offset=41)
    repo.write("file", "x" * 1_000_000 + "\nnext\n")
    assert (await use("read_file", path="file")).endswith("998,000 more characters]\n2\tnext")
