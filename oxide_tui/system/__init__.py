"""Child processes, file locks and the log of faults."""
