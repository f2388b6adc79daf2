"""A project's shared folder.

1. `asking`: staff or a coordinator ask for it.
2. `making`: the helper makes it, and its group if need be. It is ready once it has been read back as it should be.

From then on its group is one of the project's, and `clusters.access` keeps the members in it and all others out.
`bookmarks` shows it to them in Files.
"""
