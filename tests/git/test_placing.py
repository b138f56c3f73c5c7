import random
import struct

from oxide_tui.git.attribution.line_matching import place, required_checksums
from oxide_tui.git.attribution.lines import HashedText, LineFingerprints


def test_a_sketch_without_a_clue_is_placed_on_none_of_the_lines():
    chance, passed_over, placed = random.Random(1), 0, 0
    for _ in range(2000):
        text = HashedText(
            b"\n".join(chance.choice([b"", b"", b"}", b"x%d" % chance.randrange(9)]) for _ in range(20))
        )
        start = chance.randrange(len(text.sums))
        sums = text.sums[start : start + chance.randint(1, 8)]
        sketch = LineFingerprints(
            struct.pack(f"<{len(sums)}I", *sums) + bytes(chance.randrange(2) for _ in sums)
        )
        lines = chance.sample(range(1, len(text.lines) + 1), 3)
        found = place([sketch], text).keys() & lines
        if required_checksums(text, lines).isdisjoint(sums):
            passed_over += 1
            assert not found
        placed += bool(found)
    assert passed_over > 100 and placed > 100
