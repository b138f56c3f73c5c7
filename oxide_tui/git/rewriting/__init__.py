"""The rewriter, which builds commits from chosen changes, in memory and with no merge.

`work` reads commits, turns and hand edits as a chain of versions, and `changes` cuts that into changes.
`grouping` proposes commits, `placement` checks any such plan, `building` works out each commit's files, and
`planning` turns those into a step for the applier. `tidy`, `squash` and `replay` make the plans.
"""
