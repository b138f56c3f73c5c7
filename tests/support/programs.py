import shutil

import pytest


def needs(*programs):
    """Skip, with the reason, where a system program is missing."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")
