"""A person's files on a cluster, reached as that person. Any function may raise ValidationError or ClusterError.

1. `paths` turns what was typed into a path.
2. `listing` lists a folder. `transfers` uploads, downloads, and copies between clusters.
3. `changes` makes, renames and deletes, and `editing` saves text through `writing`.
4. `commands` runs a line in a folder, as a job.
5. `operations` copy, move, pack and delete in the background, and `trash` keeps what was deleted.

A file's own page has `previews`, follows `logs`, submits `scripts` and leads to `jupyter`.
"""
