"""The site's 150 Unix users. Each of the cast is named for what sets them apart."""

from dataclasses import dataclass, field

HEADCOUNT = 150
FIRST_UID = 50000
LABORATORIES = ("astro", "optics", "polymers", "genomics", "neuro", "course")


@dataclass(frozen=True)
class Association:
    account: str
    partition: str = ""
    qos: str = ""
    """Its own, with the default first. If empty, it inherits them."""


@dataclass(frozen=True)
class Person:
    name: str
    associations: tuple[Association, ...]
    """The first has their default account."""
    coordinates: str = ""
    admin_level: str = ""
    shell: str = "bash"
    files: dict[str, str] = field(default_factory=dict)
    """What is added to the end of each, in a home that starts as a copy of /etc/skel."""

    @property
    def address(self) -> str:
        """In their comment (gecos). Nobody wrote down those of the course's students."""
        return "" if self.name.startswith("course") else f"{self.name}@example.org"


def _in(*accounts: str) -> tuple[Association, ...]:
    return tuple(Association(account) for account in accounts)


CAST = (
    Person("site_admin", _in("general"), admin_level="Administrator"),
    Person("head_physics", _in("optics"), coordinates="physics"),
    Person("head_astro", _in("astro"), coordinates="astro"),
    Person("head_chem", _in("chem"), coordinates="chemistry"),
    Person("head_genomics", _in("genomics"), coordinates="genomics"),
    Person("head_course", _in("course"), coordinates="course"),
    Person("two_labs", _in("astro", "neuro")),
    Person("per_partition", (Association("chem", "batch", "cpuqos"), Association("chem", "gpu", "gpuqos"))),
    Person("gpu_only", (Association("chem", "gpu", "gpuqos"),)),
    Person("astro_in_batch", (Association("optics"), Association("astro", "batch"))),
    Person("has_premium", (Association("optics", qos="normal,premium"),)),
    Person("no_association", ()),
    Person("uses_tcsh", _in("optics"), shell="tcsh", files={".cshrc": "setenv SAMPLE_FROM cshrc\n"}),
    Person("uses_zsh", _in("optics"), shell="zsh", files={".zshrc": "export SAMPLE_FROM=zshrc\n"}),
    Person(
        "execs_zsh",
        _in("optics"),
        files={".bash_profile": "exec zsh -l\n", ".zshrc": "export SAMPLE_FROM=zshrc\n"},
    ),
    Person(
        "is_asked",
        _in("optics"),
        files={".bash_profile": 'read -p "Load the group environment? [y/n] " answer\n'},
    ),
    Person(
        "is_greeted",
        _in("optics"),
        files={".bash_profile": 'printf "Welcome\\nquota 91%% 33"; echo "Sample warning" >&2; cd /tmp\n'},
    ),
    Person(
        "uses_conda",
        _in("genomics"),
        files={
            ".bashrc": 'export PATH="$HOME/miniconda3/bin:$PATH"\n',
            "miniconda3/bin/conda": "#!/bin/sh\necho conda 0.0 sample\n",
        },
    ),
    Person("sets_account", _in("genomics", "neuro"), files={".bash_profile": "export SBATCH_ACCOUNT=neuro\n"}),
)


def _crowd() -> list[Person]:
    """Ordinary members: astro01, optics01, ..., astro02, ..."""
    people = []
    for index in range(HEADCOUNT - len(CAST)):
        rank, place = divmod(index, len(LABORATORIES))
        account = LABORATORIES[place]
        people.append(Person(f"{account}{rank + 1:02}", _in(account)))
    return people


PEOPLE = (*CAST, *_crowd())
# Their Unix account was deleted, and their association forgotten.
DEPARTED = Person("departed", _in("optics"))
