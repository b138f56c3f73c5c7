"""The review screen: unread work, or a turn that is about to be committed."""
