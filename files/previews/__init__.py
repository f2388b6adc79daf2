"""What a file's page shows of it. Nothing in a file is run, and nothing that it names is fetched from another host.

1. `kinds` chooses a preview by the file's name, and reads as much as that needs.
2. `tables` reads CSV and workbooks.
3. `rendering` has Markdown and notebooks turned into harmless HTML, by `renderer`, in a process of its own.
4. Pictures and PDF are drawn by the browser, from their bytes.
5. For any other file, `document` reads its start, and tells text from the rest.
"""
