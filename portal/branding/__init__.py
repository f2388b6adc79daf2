"""A site's name, logo and accent colour.

`brand` says which of them a page shows, `logos` checks and keeps a picture, `colours` makes any colour readable,
and `views` serves the logo, the accent's stylesheet and the usage policy.
"""
