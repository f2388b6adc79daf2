"""A real slapd on loopback."""

import shutil
import subprocess
from contextlib import contextmanager

from portal.sandbox.layout import PATH
from tests.fixtures.ports import free_port
from tests.support import eventually, listens, missing

BASE = "dc=example,dc=org"
PEOPLE, GROUPS, MANAGER, PASSWORD = f"ou=people,{BASE}", f"ou=groups,{BASE}", f"cn=manager,{BASE}", "sample-password"
# OpenSSH's schema has no Debian package.
CONFIGURATION = """
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
include /etc/ldap/schema/inetorgperson.schema
attributetype (1.3.6.1.4.1.24552.500.1.1.1.13 NAME 'sshPublicKey' EQUALITY octetStringMatch
  SYNTAX 1.3.6.1.4.1.1466.115.121.1.40)
objectclass (1.3.6.1.4.1.24552.500.1.1.2.0 NAME 'ldapPublicKey' SUP top AUXILIARY MAY (sshPublicKey $ uid))
modulepath /usr/lib/ldap
moduleload back_mdb
allow bind_anon_dn
database mdb
dbnosync
directory {folder}
suffix "{base}"
rootdn "{manager}"
rootpw {password}
"""


class Directory:
    def __init__(self, port):
        self.uri = f"ldap://127.0.0.1:{port}"

    def tool(self, name, *arguments, stdin=""):
        argv = [name, "-x", "-H", self.uri, "-D", MANAGER, "-w", PASSWORD, *arguments]
        return subprocess.run(argv, input=stdin, text=True, capture_output=True, check=True).stdout

    def add(self, dn, **attributes):
        self.tool("ldapadd", stdin=f"dn: {dn}\n" + "".join(f"{name}: {value}\n" for name, value in attributes.items()))


@contextmanager
def running_directory(folder):
    if not (slapd := shutil.which("slapd", path=PATH)):
        missing("slapd is not installed; bin/test installs it")
    (folder / "slapd.conf").write_text(
        CONFIGURATION.format(folder=folder, base=BASE, manager=MANAGER, password=PASSWORD)
    )
    port = free_port()
    directory = Directory(port)
    # A copy, because AppArmor confines the installed one to the system's own database.
    with subprocess.Popen(
        [shutil.copy(slapd, folder), "-d0", "-f", folder / "slapd.conf", "-h", directory.uri]
    ) as server:
        try:
            eventually(lambda: listens(port), pause=0.05)
            directory.add(BASE, objectClass="domain", dc="example")
            for unit in ("people", "groups"):
                directory.add(f"ou={unit},{BASE}", objectClass="organizationalUnit", ou=unit)
            yield directory
        finally:
            server.terminate()
