"""Making commits from turns."""
