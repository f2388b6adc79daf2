from django.apps.registry import Apps
from django.db import migrations


def mark_old_links(apps: Apps, _editor: object) -> None:
    """Version 0.1 took an administrator's word. Only its audit log tells a claimed account from such a link."""
    events = apps.get_model("accounts", "AuditEvent").objects
    claims = set(events.filter(action="account.claimed").values_list("actor", "subject"))
    were_ready = set(events.filter(action="login.ready").values_list("subject", flat=True))
    logins = apps.get_model("clusters", "Login").objects
    for login in logins.filter(origin="linked").exclude(cluster__identity="shared").select_related("cluster"):
        subject = f"{login.name} on {login.cluster.slug}"
        uses_key = login.uses_key or login.cluster.identity == "key"
        if (login.user_id, subject) in claims:
            logins.filter(pk=login.pk).update(proof="key")
        # A link whose owner has yet to add the key has never worked, and adding it is the proof.
        elif not uses_key or login.state == "ready" or subject in were_ready:
            logins.filter(pk=login.pk).update(proof="old_link")


class Migration(migrations.Migration):
    dependencies = [("clusters", "0006_proof_and_powers"), ("accounts", "0001_initial")]
    operations = [migrations.RunPython(mark_old_links, migrations.RunPython.noop)]
