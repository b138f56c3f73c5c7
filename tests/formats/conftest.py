import time

import pytest

pytest.register_assert_rewrite("tests.formats.stored")


@pytest.fixture(autouse=True)
def utc():
    """The stored answers show times in this zone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()
