import pytest

from clusters.models import Catalog, Login
from jobs.composer.sizes import refresh_proposals

SCRIPT = "#!/bin/bash\n# my notes\n#SBATCH -J run   # keep this\n\n./simulate\n"


@pytest.fixture
def edit(login, as_user):
    """Posts what the composer's page would, and gives its answer with the problems added."""
    Catalog.objects.create(
        cluster=login.cluster,
        qos=[{"name": "normal"}, {"name": "short", "limits": {"MaxWall": {"wall": 10}, "MaxTRES": {"cpu": 8}}}],
        reservations=[
            {"name": "course", "users": [], "groups": [], "accounts": ["general"]},
            {"name": "maint", "users": ["root"], "groups": [], "accounts": []},
        ],
    )
    Login.objects.update(accounts={"general": {"qos": ["normal", "short"], "default": "normal"}})
    refresh_proposals(login.cluster)
    client = as_user(login.user)

    def edit(script=SCRIPT, action="type", target="", **data):
        response = client.post("/jobs/new/lab/edit/", {"script": script, "action": action, "target": target} | data)
        return response.json() | {"problems": response.context["editor"].problems()}

    edit.client = client
    edit.field = lambda name, value, script=SCRIPT, **data: edit(script, "field", name, **{name: value}, **data)
    edit.block = lambda name, script=SCRIPT, use="on", **data: edit(
        script, "block", name, **{f"use-{name}": use}, **{f"{name}-{key}": value for key, value in data.items()}
    )
    return edit
