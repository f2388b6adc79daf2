"""A project that goes by a Unix group, wherever the groups are kept."""

from accounts.approvals import memberships
from accounts.models import Project


def walk_group_access(lab, people, as_user, group):
    def is_admitted():
        return lab.sandbox.run(member.name, "sbatch", "--test-only", "-p", partition, "--wrap=true").returncode == 0

    member = lab.admit()
    with lab.partition(AllowGroups=group) as partition:
        fields = {
            "name": "Chemistry",
            "slug": "chem",
            "coordinated_by": "chemist",
            f"partition-sandbox-{partition}": f":{group}",
        }
        as_user(people.admin).post("/projects/new/", fields)
        assert not is_admitted()
        membership = memberships.add_member(Project.objects.get(slug="chem"), people.other_coordinator, member.user)
        lab.run("access")
        assert "waiting for Slurm" in as_user(member.user).get(membership.get_absolute_url()).text
        lab.as_admin("scontrol reconfigure")
        lab.until(membership, "active", "access")
        assert (is_admitted(), f"partition={partition}" in as_user(member.user).get("/partitions/").text) == (
            True,
            True,
        )

        memberships.revoke(membership, people.other_coordinator)
        lab.run("access")
        assert (member.grants.get(is_group=True).state, is_admitted()) == ("parting", True)
        lab.as_admin("scontrol reconfigure")
        lab.eventually(lambda: not lab.run("access") and not member.grants.filter(is_group=True).exists())
        assert not is_admitted()
