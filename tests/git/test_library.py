import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/architecture.md"


def test_the_documented_example_commits_and_undoes(repo):
    example, before = re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], repo.state()
    done = subprocess.run([sys.executable, "-c", example], cwd=repo.path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("feat: add a greeting\n", "")
    assert repo.show("%an", "main@{1}").endswith("(openoxide)")
    assert repo.state() == before
