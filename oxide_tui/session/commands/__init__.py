"""The commands that the app and the command line share."""
