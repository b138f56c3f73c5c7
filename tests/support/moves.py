"""What the parts of the promises' state machine share: its files, its list of moves and its counts."""

from collections import Counter

from hypothesis import strategies as st

FILES = ("a.txt", "b.txt", "dir/c.txt", "dir/deep/d.txt")
files = st.sampled_from(FILES)
places = st.integers(0, 11)

tally = Counter()
moves = []


def move(weight, **arguments):
    """Like `rule`, but never switched off for a whole run, which would leave most runs without a turn."""

    def add(method):
        moves.extend(
            st.tuples(st.just(method.__name__), st.fixed_dictionaries(arguments)) for _ in range(weight)
        )
        return method

    return add
