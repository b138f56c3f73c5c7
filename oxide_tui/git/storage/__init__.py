"""What is ours: the journal, the store of snapshots, and the audit log."""
