"""The console's part for the site: its look, texts and rules, announcements, named sizes, snippets and templates.

1. `forms` and `api` read what staff send.
2. `previews` works out what people would see.
3. `changes` checks the actor and the values, saves, and writes the audit log.
"""
