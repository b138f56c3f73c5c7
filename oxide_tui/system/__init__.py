"""The machine's side: child processes, locks and the log of faults."""
