"""The site's QOS and tree of accounts, in the form that sacctmgr loads in one step."""

from portal.sandbox.history.people import DEPARTED, PEOPLE, Association, Person

QOS = {
    "premium": "Priority=100 UsageFactor=2",
    "cpuqos": "MaxTRESPerUser=cpu=48",
    "gpuqos": "MaxWall=12:00:00 MaxJobsPerUser=2",
    "debug": "MaxWall=00:20:00 MaxTRESPerJob=cpu=4",
}
USUAL_QOS = "QOS='normal,short':DefaultQOS='normal'"
# Each account's parent and its own settings. A parent comes before its children.
ACCOUNTS = {
    "general": ("root", ""),
    "science": ("root", "Fairshare=60:MaxWallDurationPerJob=1440"),
    "physics": ("science", "MaxTRESPerJob=cpu=64"),
    "astro": ("physics", ""),
    "optics": ("physics", ""),
    "chemistry": ("science", "MaxWallDurationPerJob=240"),
    "chem": ("chemistry", ""),
    "polymers": ("chemistry", ""),
    "life": ("root", "Fairshare=30:GrpTRES=cpu=48"),
    "genomics": ("life", "GrpTRESMins=cpu=600000"),
    "neuro": ("life", "GrpTRESMins=cpu=60000"),
    "teaching": ("root", "Fairshare=10:MaxJobs=2:MaxSubmitJobs=4"),
    "course": ("teaching", "QOS='short':DefaultQOS='short'"),
}


def dump(cluster: str) -> str:
    lines = [f"Cluster - '{cluster}'"]
    for name, (parent, settings) in ACCOUNTS.items():
        options = ["Description='sample'", "Organization='sample'", USUAL_QOS if parent == "root" else "", settings]
        lines.append(f"Parent - '{parent}'")
        lines.append(f"Account - '{name}':{':'.join(filter(None, options))}")
    for person in (*PEOPLE, DEPARTED):
        lines += lines_of(person)
    return "".join(f"{line}\n" for line in lines)


def lines_of(person: Person) -> list[str]:
    lines = []
    for association in person.associations:
        lines.append(f"Parent - '{association.account}'")
        lines.append(_user_line(person, association))
    return lines


def _user_line(person: Person, association: Association) -> str:
    options = {
        "Partition": association.partition,
        "DefaultAccount": person.associations[0].account,
        "AdminLevel": person.admin_level,
        "Coordinator": person.coordinates,
        "QOS": association.qos,
        "DefaultQOS": association.qos.partition(",")[0],
    }
    return f"User - '{person.name}'" + "".join(f":{name}='{value}'" for name, value in options.items() if value)
