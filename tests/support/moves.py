"""What the parts of the promises' state machine share: its files, its list of moves and its counts."""

from collections import Counter

FILES = ("a.txt", "b.txt", "dir/c.txt", "dir/deep/d.txt")
files = list(FILES)
places = list(range(12))
booleans = [False, True]

tally = Counter()
_moves = []


def move(weight, **arguments):
    """Make a method one of the moves. Each argument says how its value is drawn, as for `draw`."""

    def add(method):
        _moves.extend([(method.__name__, arguments)] * weight)
        return method

    return add


def draw(random, source):
    """Draw one item of a list, one value for each part of a tuple, or what a function returns."""
    if isinstance(source, tuple):
        return tuple(draw(random, part) for part in source)
    return source(random) if callable(source) else random.choice(source)


def one_to_three(source):
    return lambda random: [draw(random, source) for _ in range(random.randint(1, 3))]


def next_move(random):
    name, arguments = random.choice(_moves)
    return name, {key: draw(random, source) for key, source in arguments.items()}
