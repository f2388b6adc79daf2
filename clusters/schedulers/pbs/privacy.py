"""query_other_jobs, and who is exempt from it."""

from clusters.schedulers.pbs.acl import user_in
from clusters.schedulers.pbs.queues import entries
from clusters.schedulers.pbs.server import Server
from clusters.schedulers.site import Privacy


def read(server: Server, operator: str) -> Privacy:
    if server.attributes.get("query_other_jobs") == "True":
        return Privacy()
    listed = [entry for name in ("operators", "managers") for entry in entries(server.attributes, name)]
    admitted = [entry for entry in listed if not entry.startswith("-")]
    return Privacy(
        jobs=True,
        usage=True,
        # Someone who is listed for certain hosts may have no such rights where they log in.
        administrators=sorted({user_in(entry).lower() for entry in admitted if entry.endswith("@*")}),
        blinds_operator=operator not in {"root", *map(user_in, admitted)},
    )
