"""A person's files on a cluster, reached as that person. Any function may raise ValidationError or ClusterError.

1. `paths` turns what was typed into a path.
2. `reading` lists a folder or reads a file, and `downloads` sends one.
3. `changes` uploads, makes, renames and deletes, and `editing` saves text. Both replace a file through `writing`.
4. `commands` runs a line in a folder, as a job.
"""
