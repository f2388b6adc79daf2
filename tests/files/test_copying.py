"""Copying, moving and listing, by the cluster's own programs."""

import ast
import uuid
from pathlib import Path

import pytest

from clusters.ssh import programs
from files import listing, remote
from files.remote import copying, disk, placing
from files.remote.run import Run
from tests.files.local_shell import LocalShell


@pytest.fixture
def shell(tmp_path):
    return LocalShell(tmp_path / "home")


def run_in(shell):
    request = {"id": str(uuid.uuid4()), "folder": str(shell.home), "names": ["d"], "target": str(shell.home / "to")}
    return Run(request | {"if_exists": "skip"}, str(shell.home.parent))


def test_the_programs_have_only_the_syntax_of_python_3_6():
    for path in Path(remote.__file__).parent.glob("*.py"):
        assert ast.parse(path.read_text(), feature_version=(3, 6)).body


def test_a_folder_never_goes_into_itself_and_the_home_stays(shell):
    shell.sh("mkdir -p d/d; touch d/it; ln -s d/d short; ln -s loop loop; ln -s .. up")
    for kind in ("copy", "move"):
        for target, code in {"d": "into_itself", "short": "into_itself", "loop": "loop", "d/it": "not_folder"}.items():
            assert shell.operate(kind, "d", target=target) == [code]
    assert shell.operate("move", "d", folder="d", if_exists="replace") == ["replaces_itself"]
    assert shell.operate("copy", "d", if_exists="replace") == ["replaces_itself"]
    for kind in ("trash", "delete"):
        assert shell.operate(kind, "home", folder="up") == ["home"]
    assert shell.operate("delete", ".cluster-portal", "d", "short", not_folders=["d"]) == ["in_use", "now_a_folder"]
    assert shell.sh("echo * d/* .??*") == "d loop up d/d d/it .cluster-portal"


def test_a_name_that_is_taken_is_left_numbered_or_put_in_the_trash(shell):
    shell.sh("mkdir to; echo new | tee a.tar.gz b; echo old >to/a.tar.gz; ln -s loop loop")
    assert shell.operate("copy", "a.tar.gz", "b", "loop", "absent", target="to") == ["exists", "missing"]
    assert shell.operate("copy", "a.tar.gz", target="to", if_exists="keep_both") == []
    assert shell.sh("cd to; grep . a* b; readlink loop").split() == ["a-2.tar.gz:new", "a.tar.gz:old", "b:new", "loop"]
    assert shell.operate("move", "a.tar.gz", target="to", if_exists="replace") == []
    assert shell.sh(f"cat to/a.tar.gz {shell.report['batch']}/a.tar.gz") == "new\nold"


def test_no_trash_goes_into_a_copy_or_an_archive_and_restoring_what_is_gone_makes_nothing(shell):
    shell.sh("mkdir -p to d/.cluster-portal-trash-1/batch; touch secret d/kept d/.cluster-portal-trash-1/batch/secret")
    assert shell.operate("trash", "secret") == []
    batch = shell.report["batch"]
    assert shell.operate("copy", "d", ".cluster-portal", target="to") == []
    assert shell.operate("pack", "d", archive="d.tar") == []
    assert shell.sh("find to -name secret; tar -tf d.tar") == "d/\nd/kept"
    assert (shell.operate("restore", "gone", folder=batch, target="old"), shell.sh("ls")) == (
        ["missing"],
        "d\nd.tar\nto",
    )


@pytest.mark.parametrize("rename", [disk.rename_new, disk.rename_over_placeholder])
def test_a_name_that_appears_at_the_last_moment_is_not_replaced(shell, monkeypatch, rename):
    monkeypatch.setattr(placing, "rename_new", rename)
    shell.sh("mkdir -p d to/d; echo mine >f; echo theirs >to/f")
    for name in ("d", "f"):
        with pytest.raises(disk.Refusal, match="exists"):
            placing.put(run_in(shell), f"{shell.home}/{name}", f"{shell.home}/to/{name}")
        placing.put(run_in(shell), f"{shell.home}/{name}", f"{shell.home}/to/new-{name}")
    assert shell.sh("cat to/f to/new-f; echo */*") == "theirs\nmine\nto/d to/f to/new-d to/new-f"


def test_a_move_between_disks_keeps_all_that_mv_does_and_removes_only_what_it_copied(shell):
    facts = "stat -c '%n %a %h %s %Y' . sparse hard; getfacl -c . hard; readlink link"
    shell.sh(
        "mkdir -p d/in to; cd d; truncate -s 50M sparse; ln sparse hard; ln -s in link; echo 1 | tee in/log in/same; "
        "setfacl -m u:4321:r hard; chmod 2750 .; touch -d 2001-01-01 . hard; setfacl -dm u:1234:rwx ../to"
    )
    before, copy = shell.sh(f"cd d; {facts}"), copying.Copy(run_in(shell), f"{shell.home}/d", is_exact=True)
    copy.make(f"{shell.home}/to/d")
    assert (shell.sh(f"cd to/d; {facts}"), (shell.home / "to/d/hard").stat().st_blocks < 100) == (before, True)
    shell.sh("echo 2 >>d/in/log; touch d/late")
    with pytest.raises(disk.Refusal, match="left_behind"):
        copy.remove_source()
    assert shell.sh("find d ! -type d | sort") == "d/in/log\nd/late"


def test_a_large_folder_is_sorted_as_a_whole_and_a_search_follows_no_link(shell):
    def listed(path="", most=10**6, seconds=60, **query):
        request = vars(listing.Query(page_size=3, **query)) | {"path": path, "most": most, "seconds": seconds}
        found = programs.ask(shell, "files.remote.folders.look_at", {"request": request})["listing"]
        return [row[0] for row in found["rows"]], found["total"], found["is_whole"] and found["is_sorted"]

    shell.sh(
        "mkdir -p many/z/.git; cd many; seq -f run%g 6000 | xargs touch; seq 9 | tee z/Été.CSV z/.git/a.csv >run77"
    )
    shell.sh("ln -s .. many/z/up")
    assert listed("many") == (["z", "run1", "run2"], 6001, True)
    assert listed("many", page=10**6)[0] == ["run6000"]
    assert listed("many", sort="-size")[0] == ["run77", "run1", "run2"]
    assert listed("many", sort="-name", q="RUN59")[:2] == (["run5999", "run5998", "run5997"], 111)
    assert listed(q="été", below=True) == listed(q="*.csv", below=True) == (["many/z/Été.CSV"], 1, True)
    assert listed("many", most=5)[1:] == (5, False)
    assert (listed(q="csv", below=True, seconds=0)[2], listed("many", sort="size", seconds=0)[2]) == (False, False)
