"""Tool calls as data: what they ask for, and what a hook saw of them. It loads almost nothing."""
