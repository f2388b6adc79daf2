"""The pages under /console/, on which staff run the site. Each view is guarded by `core.staff.staff_only`.

`front` lists the console's parts. People, projects and clusters have their pages in their own apps.
"""
