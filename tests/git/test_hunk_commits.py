"""The user's own commit of some hunks."""

import pytest

from oxide_tui.errors import Refused
from oxide_tui.git.types.patch import DiffSelection, OfUncommitted
from tests.support.repository import POEM

TWO_HUNKS = POEM.replace("verse 05", "verse five").replace("verse 30", "verse thirty")


async def test_a_hunk_of_a_crlf_file_is_committed_cleaned_and_a_stale_one_is_refused(repo, work):
    repo.git("config", "core.autocrlf", "true")
    (repo.path / "poem.txt").write_bytes(TWO_HUNKS.replace("\n", "\r\n").encode())
    first, second = (await work.git.diff(OfUncommitted())).files[0].hunks
    await work.git.dirty_commit("Thirty", [DiffSelection("poem.txt", (second,))])
    assert repo.git("show", "HEAD:poem.txt").strip() == POEM.replace("verse 30", "verse thirty").strip()
    repo.write("poem.txt", "new first line\n" + TWO_HUNKS)
    with pytest.raises(Refused, match="has changed since you picked"):
        await work.git.dirty_commit("Five", [DiffSelection("poem.txt", (first,))])
