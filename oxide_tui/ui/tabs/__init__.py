"""Tasks as tabs. None of this is loaded until the repository has had a task."""
