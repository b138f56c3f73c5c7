"""oxide's own storage: the journal, the store of snapshots, and the audit log."""
