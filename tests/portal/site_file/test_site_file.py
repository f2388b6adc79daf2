from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from accounts.models import Project, User
from clusters.models import Cluster, Login
from tests.support import ROOT, manage

pytestmark = pytest.mark.slow

EXAMPLE = (ROOT / "examples/site.toml").read_text()


@pytest.fixture
def load(transactional_db, tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "site.toml").write_bytes(text.encode(encoding))
        call_command("load_site", tmp_path / "site.toml", stdout=(output := StringIO()))
        return output.getvalue()

    return load


def line_of(text):
    return EXAMPLE[: EXAMPLE.index(text)].count("\n") + 1


def test_the_example_loads_twice_and_keeps_its_keys(load):
    load(EXAMPLE)
    printed = load(EXAMPLE)
    assert load(EXAMPLE.replace("\n", "\r\n"), "utf-8-sig") == printed

    cluster = Cluster.objects.get()
    assert cluster.operator_public_key in printed
    assert "PRIVATE KEY" not in str(Cluster.objects.values().get())
    assert Project.objects.get().partitions.get().account == "astro"
    assert not User.objects.get(is_supervisor=True).has_usable_password()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("operator =", "operater =", r"clusters\[1\]: unknown key 'operater'"),
        ('"certificate"', '"sudo"', r"clusters\[1\].identity: expected one of certificate, key, shared"),
        ('"certificate"', "“certificate”", f"line {line_of('identity =')}.*straight quotes"),
        ("[[clusters]]", "[clusters]", f"line {line_of('[[clusters]]')}: clusters: expected a list.*double brackets"),
        ("[site]", "[[site]]", f"line {line_of('[site]')}: site: expected a table.*single brackets"),
        ('operator = "portal"', 'operator = "portal"\nport = "22"', "port: expected a whole number"),
        ("ssh-ed25519 AAAA", "ssh-ed25519 ", "host_keys: expected a whole public key"),
        ('["coordinator@', '["nobody@', "no person has the email 'nobody@example.org'"),
        ('account = "astro"', 'account = "general"', "already serves everyone"),
        ('account = "astro"', 'account = "astro,root"', r"partitions\[1\].account"),
        ('slug = "lab"', "slug = lab", r"at line \d+"),
        ("[[projects]]", '[[clusters]]\nslug = "lab"\n[[projects]]', r"clusters\[2\].slug: .*clusters\[1\] has"),
        ('"admin@', '"Professor@', r"people\[3\].email: .*people\[1\] has"),
        ('slug = "astro"', 'slug = "new"', r"projects\[1\].slug: expected another"),
        ("Lab cluster", "Lab\\u0000", "name: expected text with no NUL"),
        ("operator =", "preemptible_partitions = [1]\noperator =", "expected a list of names"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(load, old, new, message):
    with pytest.raises(CommandError, match=message):
        load(EXAMPLE.replace(old, new))
    assert not User.objects.exists()


def test_root_is_told_of_a_group_that_the_helper_has_yet_to_be_allowed(load):
    assert "must include" not in load(EXAMPLE)
    assert "Its groups must include: stars" in load(EXAMPLE.replace('account = "astro"', 'group = "stars"'))


def test_unchecked_names_on_a_shared_login_never_become_real_logins(load):
    load(EXAMPLE.replace('"certificate"', '"shared"'))
    Login.objects.create(cluster=Cluster.objects.get(), user=User.objects.first(), name="victim", state="ready")
    with pytest.raises(CommandError, match="cannot be switched"):
        load(EXAMPLE)


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.toml")), ids=lambda path: path.stem)
def test_every_example_loads_twice(load, path):
    assert "# Changed cluster" in load(path.read_text())
    assert "already agrees" in load(path.read_text())
    assert Cluster.objects.get().templates.count() == path.read_text().count("composer.templates]]")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"120G"', '"120"', r"composer.sizes\[1\].memory: .*its unit"),
        ('type = "integer"', 'type = "float"', r"parameters\[1\].type: expected one of"),
        ("default = 5", "default = 0", r"parameters\[1\].default"),
        ("a100 = 80", 'a100 = "80"', "gpu_memory_gb.a100: expected a whole number"),
    ],
)
def test_a_mistake_in_the_composers_table_is_named(load, old, new, message):
    with pytest.raises(CommandError, match=message):
        load((ROOT / "examples/gpu-lab.toml").read_text().replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("operator =", "operater ="),
        ('"certificate"', '"sudo"'),
        ('account = "astro"', 'account = "A B"'),
        ("admin@", "admin "),
    ],
)
def test_a_mistake_has_its_line(load, old, new):
    with pytest.raises(CommandError, match=f"line {EXAMPLE[: EXAMPLE.index(old)].count(chr(10)) + 1}:"):
        load(EXAMPLE.replace(old, new))


def test_an_empty_file_is_not_said_to_be_loaded(load):
    with pytest.raises(CommandError, match="describes nothing"):
        load("# Ours\n")


def test_loading_before_the_first_start_warns_of_nothing(tmp_path):
    done = manage(tmp_path, "load_site", ROOT / "examples/site.toml")
    assert (done.returncode, done.stderr) == (0, "")
