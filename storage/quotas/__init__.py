"""Each person's and project's space and file count, against their quota.

1. `standing` gives pages what was last read. A page that finds it old asks for a check, so nobody is read unseen.
2. `checks` does those in turn, as the person, for each folder that `places` lists.
3. `asking` runs read.sh there, and `formats` turns what each tool printed into `figures`.
"""
