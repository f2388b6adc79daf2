"""The sample project's folder, and a folder that the postdoc shares."""

from accounts.models import Project, User
from clusters.models import Cluster
from clusters.routines import request_run
from portal.sandbox import Sandbox
from storage.models import ProjectFolder, Share
from storage.project_folders.asking import ask_for_folder
from storage.sharing.people import ROUTINE

# A home like this is safe to share from. The other sample people's are as useradd made them, and are refused.
SURVEY = """
cd && sed -i '1i umask 077' .bashrc .profile && mkdir -p survey && chmod go= * .[!.]* || exit
printf 'galaxy,redshift\\nsample-1,0.02\\nsample-2,0.11\\n' >survey/catalogue.csv
realpath survey
"""


def share_samples(sandbox: Sandbox, cluster: Cluster) -> None:
    if cluster.is_shared or cluster.project_folders.exists():
        return
    ask_for_folder(Project.objects.known_as("astro").get(), cluster, User.objects.get(username="coordinator"))
    survey = sandbox.run("postdoc", "bash", "-c", SURVEY).stdout.strip()
    # Not by share_folder, whose look at the cluster has a web request's deadline, and would stop a busy machine's demo.
    for colleague in cluster.logins.filter(name__in=["student", "researcher"]):
        cluster.logins.get(name="postdoc").shares.create(path=survey, colleague=colleague)
    request_run(cluster, ROUTINE)


def forget_samples(cluster: Cluster) -> None:
    """A sandbox that was wiped has none of the folders or groups."""
    Share.objects.filter(owner__cluster=cluster).delete()
    ProjectFolder.objects.filter(cluster=cluster).delete()
    cluster.project_groups.all().delete()
