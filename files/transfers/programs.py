from clusters.ssh.programs import packed


def program(name: str, /, **arguments: object) -> str:
    """`name` is of a function of `remote`, as "sending.download"."""
    return packed(f"files.transfers.remote.{name}", arguments)
