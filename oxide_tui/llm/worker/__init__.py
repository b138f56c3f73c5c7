"""What runs inside the child process. Nothing in the program's own process imports it."""
