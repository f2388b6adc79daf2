"""The sample project's folder, and a folder that the postdoc shares."""

from accounts.models import Project, User
from clusters.models import Cluster
from files.paths import RemotePath
from portal.sandbox import Sandbox
from storage.models import ProjectFolder, Share
from storage.project_folders.asking import ask_for_folder
from storage.sharing.services import share_folder

# A home like this is safe to share from. The other sample people's are as useradd made them, and are refused.
SURVEY = """
cd && sed -i '1i umask 077' .bashrc .profile && mkdir -p survey && chmod go= * .[!.]* || exit
printf 'galaxy,redshift\\nsample-1,0.02\\nsample-2,0.11\\n' >survey/catalogue.csv
"""


def share_samples(sandbox: Sandbox, cluster: Cluster) -> None:
    if cluster.is_shared or cluster.project_folders.exists():
        return
    ask_for_folder(Project.objects.known_as("astro").get(), cluster, User.objects.get(username="coordinator"))
    sandbox.run("postdoc", "bash", "-c", SURVEY)
    survey = RemotePath.typed(cluster.logins.get(name="postdoc"), "~/survey")
    for colleague in ("student", "researcher"):
        share_folder(survey, colleague=colleague, can_write=False)


def forget_samples(cluster: Cluster) -> None:
    """A sandbox that was wiped has none of the folders or groups."""
    Share.objects.filter(owner__cluster=cluster).delete()
    ProjectFolder.objects.filter(cluster=cluster).delete()
    cluster.project_groups.all().delete()
