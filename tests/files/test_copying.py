"""Copying, moving and listing, by the cluster's own programs."""

import ast
import errno
import os
import stat
import tempfile
import time
import uuid
from pathlib import Path
from unittest import mock

import pytest

from clusters.ssh import programs
from files import listing, remote, writers
from files.remote import copying, disk, placing, records
from files.remote.run import Run
from tests.files.local_shell import LocalShell


@pytest.fixture
def shell(tmp_path):
    return LocalShell(tmp_path / "home")


@pytest.fixture
def other_disk(tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        if Path(folder).stat().st_dev == tmp_path.stat().st_dev:
            pytest.skip("The tests' own files are in /dev/shm.")
        yield Path(folder)


def run_in(shell):
    request = {"id": str(uuid.uuid4()), "folder": str(shell.home), "names": ["d"], "target": str(shell.home / "to")}
    return Run(request | {"if_exists": "skip", "writers": ""}, str(shell.home.parent))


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


def test_a_file_that_changes_between_the_copies_of_its_two_names_is_not_lost(shell, monkeypatch):
    def walk(*given):
        for path, facts in disk.walk(*given):
            yield path, facts
            if path.endswith("/d/a"):
                shell.sh("echo 2 >>d/a")

    shell.sh("mkdir d to; echo 1 >d/a; ln d/a d/b")
    copy = copying.Copy(run_in(shell), f"{shell.home}/d", is_exact=True)
    with monkeypatch.context() as patch:
        patch.setattr(copying, "walk", walk)
        copy.make(f"{shell.home}/to/d")
    copy.remove_source()
    assert shell.sh("cat to/d/b") == "1\n2"


def test_a_move_that_is_killed_while_it_removes_the_original_has_said_so(shell, monkeypatch):
    shell.sh("mkdir d to; touch d/a")
    copy = copying.Copy(run := run_in(shell), f"{shell.home}/d", is_exact=True)
    copy.make(f"{shell.home}/to/d")
    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", mock.Mock(side_effect=SystemExit))
        with pytest.raises(SystemExit):
            copy.remove_source()
    assert records.read_report(run.record)["removing"] == f"{shell.home}/d"


def test_a_rename_that_nfs_did_but_reported_as_failed_loses_nothing(shell, monkeypatch):
    def sent_twice(source, destination, rename=os.rename):
        rename(source, destination)
        rename(source, destination)

    shell.sh("echo data | tee a >b")
    monkeypatch.setattr(os, "rename", sent_twice)
    disk.rename_over_placeholder(f"{shell.home}/a", f"{shell.home}/moved")
    monkeypatch.setattr(os, "rename", mock.Mock(side_effect=OSError(errno.EXDEV, "Another disk")))
    with pytest.raises(OSError, match="Another disk"):
        disk.rename_over_placeholder(f"{shell.home}/b", f"{shell.home}/refused")
    assert shell.sh("grep . *; ls | wc -l").split() == ["b:data", "moved:data", "2"]


def test_nothing_is_replaced_by_a_link_to_itself_or_by_a_copy_that_lacks_something(shell):
    shell.sh("mkdir -p d to/d; echo old | tee to/data to/d/it >to/d.tar; ln -s to/data data")
    os.mknod(shell.home / "d/it", stat.S_IFSOCK)
    for kind in ("copy", "move"):
        assert shell.operate(kind, "data", target="to", if_exists="replace") == ["replaces_itself"]
    for kind in ("copy", "pack"):
        problems = shell.operate(kind, "d", target="to", archive="d.tar", if_exists="replace")
        assert problems == ["special", "not_replaced"]
    assert shell.sh("cat to/data to/d/it to/d.tar").split() == ["old"] * 3


def test_a_file_that_may_have_a_writer_is_neither_replaced_nor_moved_to_another_disk(shell, other_disk):
    def attempts(since="", outputs=""):
        known = {"writers": f"since={since}\noutputs=({outputs})\n{writers.SIGNS}"}
        return [
            *shell.operate("copy", "d", folder="new", if_exists="replace", **known),
            *shell.operate("move", "d", folder="new", if_exists="replace", **known),
            *shell.operate("unpack", "d.tar", if_exists="replace", **known),
            *shell.operate("move", "d", target=other_disk, **known),
        ]

    shell.sh("mkdir -p d/in new/d; touch d/in/'é log' d/run.py; tar -C new -cf d.tar d; ln -s d short")
    with (shell.home / "d/in/é log").open("a"):
        assert attempts() == ["written_to"] * 4
    assert attempts(outputs="~/short/in/'é log'") == ["written_to"] * 4
    assert attempts(since=int(time.time()) - 600) == ["may_be_written_to"] * 4
    assert shell.report["problems"][0][1] == f"{shell.home}/d/in/é log"
    shell.sh("touch -d 2001-01-01 d/in/*")
    known = f"since={int(time.time()) - 600}\noutputs=()\n{writers.SIGNS}"
    assert shell.operate("move", "d", target=other_disk, writers=known) == []


def test_a_trash_keeps_out_of_folders_that_everyone_can_write_to_and_is_found_after_a_rename(shell, other_disk):
    def trash(name, folder):
        assert shell.operate("trash", name, folder=other_disk / folder) == []
        return shell.report["batch"]

    shell.sh(f"cd {other_disk}; chmod 1777 .; mkdir -p mine/in; touch loose mine/in/a mine/in/b")
    assert Path(trash("loose", ".")).parents[1] == other_disk
    first, second = trash("a", "mine/in"), trash("b", "mine/in")
    assert Path(first).parents[1] == other_disk / "mine"
    shell.sh(f"cd {other_disk}; mv mine renamed")
    assert shell.operate("restore", "a", folder=first, target=other_disk / "mine/in") == []
    assert shell.operate("empty", "b", folder=second) == []
    assert shell.sh(f"cd {other_disk}; find mine renamed -type f") == "mine/in/a"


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
