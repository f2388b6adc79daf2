"""The people of a site, as staff and approvers see them.

1. `finding` searches them for the picker, and `listing` filters them for People and the API.
2. `editing` adds a person, and changes their details and roles. An address changes by `accounts.auth.addresses`.
"""
