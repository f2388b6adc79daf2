"""Packing and unpacking, by the cluster's own program."""

import io
import os
import re
import struct
import tarfile
import zipfile
import zlib

import pytest

from files.remote import packing
from files.remote.packing import ZipMember
from tests.files.local_shell import LocalShell

TREE = "find . -mindepth 1 -printf '%p %y %m %l\\n' | sort | cat -v; find . -type f | sort | xargs -d '\\n' cat"


@pytest.fixture
def shell(tmp_path):
    return LocalShell(tmp_path / "home")


class RawMember(ZipMember):
    def _encodeFilenameFlags(self):
        return os.fsencode(self.filename), self.flag_bits


def write_zip(shell, *names, system=0, extra=b""):
    """As Windows and macOS do, which do not say how the names are encoded."""
    with zipfile.ZipFile(shell.home / "it", "w") as archive:
        for name in names:
            info = RawMember(os.fsdecode(name))
            info.create_system, info.extra = system, extra
            archive.writestr(info, "data")


def write_tar(shell, *members):
    with tarfile.open(shell.home / "it", "w") as archive:
        for name, kind, link in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, link
            archive.addfile(info, io.BytesIO())


def test_a_tree_comes_back_the_same_whoever_packs_or_unpacks_it(shell):
    shell.sh(
        r"mkdir -p in/d/empty; cd in/d; seq 9999 >é; echo a >$'caf\xe9'; echo b >$'-a\\b'; ln é hard; ln -s é link; "
        "ln -P link twin; chmod 750 é; touch -d 1970-01-02 old; cd ..; zip -qry ../theirs.zip d; "
        "tar -g ../snapshot -V label -cf ../theirs.incremental d; "
        "for ending in tar tgz tar.bz2 tar.xz; do tar -caf ../theirs.$ending .; done"
    )
    tree = shell.sh(f"cd in; {TREE}")
    for name in ("ours.zip", "ours.tar.gz"):
        assert shell.operate("pack", "d", folder="in", archive=name) == []
    shell.sh("mkdir by-tar; tar -C by-tar -xpzf ours.tar.gz; unzip -tq ours.zip")
    assert (shell.sh(f"cd by-tar; {TREE}"), shell.sh("stat -c %a ours.zip")) == (tree, "640")
    for name in shell.sh("ls ours.* theirs.*").split():
        assert shell.operate("unpack", name, target=f"out/{name}") == []
        assert shell.sh(f"cd out/{name}; {TREE}") == tree, name


def test_an_archive_is_closed_to_whoever_could_not_read_its_members(shell):
    shell.sh("mkdir -m 744 shut; touch shut/it")
    assert (shell.operate("pack", "shut", archive="it.zip"), shell.sh("stat -c %a it.zip")) == ([], "600")
    shell.sh("chmod 640 shut/it")
    member = (shell.home / "shut/it").stat()
    assert [packing._widest_mode(member, member.st_gid + other) for other in (0, 1)] == [0o770, 0o700]


def test_folders_stay_private_and_times_stay_true_whatever_the_order_or_the_zone(shell):
    shell.sh(
        "mkdir -p in/d; cd in; touch d/it; touch -d @1000000001 d/it d; chmod 700 . d; "
        "tar --no-recursion -cf ../it.tar d/it d .; TZ=Asia/Tokyo zip -q ../it.zip d/it d"
    )
    for name in ("tar", "zip"):
        assert shell.operate("unpack", f"it.{name}", target=name) == []
        assert shell.sh(f"stat -c '%a %Y' {name}/d {name}/d/it") == "700 1000000001\n644 1000000001"
    assert shell.sh("stat -c %a tar") == "700"


def test_a_sparse_file_has_its_real_size_when_the_stored_size_is_given_too(shell):
    stored = b"1\n1000\n4\n".ljust(512, b"\0") + b"data"
    with tarfile.open(shell.home / "it", "w", format=tarfile.PAX_FORMAT) as archive:
        info = tarfile.TarInfo("GNUSparseFile.0/sparse")
        info.size, sparse = len(stored), {"major": "1", "minor": "0", "name": "sparse", "realsize": "1004"}
        info.pax_headers = {f"GNU.sparse.{name}": value for name, value in sparse.items()} | {"size": str(info.size)}
        archive.addfile(info, io.BytesIO(stored))
        archive.addfile(tarfile.TarInfo("next"))
    assert shell.operate("unpack", "it", target="out") == []
    assert ((shell.home / "out/sparse").read_bytes(), shell.sh("ls out")) == (bytes(1000) + b"data", "next\nsparse")


def test_deflate64_is_read_and_checked(shell):
    """A stream that has no match of the greatest length is the same in Deflate64, which Windows Explorer writes."""
    text = " ".join(map(str, range(999))).encode()
    with zipfile.ZipFile(shell.home / "it", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("a", "b"):
            archive.writestr(name, text + name.encode())
    data = re.sub(
        rb"(PK\x03\x04....|PK\x01\x02......)\x08", b"\\1\x09", (shell.home / "it").read_bytes(), flags=re.DOTALL
    )
    (shell.home / "it").write_bytes(data)
    assert [info.compress_type for info in zipfile.ZipFile(io.BytesIO(data)).infolist()] == [9, 9]
    assert (shell.operate("unpack", "it", target="out"), (shell.home / "out/b").read_bytes()) == ([], text + b"b")
    (shell.home / "it").write_bytes(data.replace(struct.pack("<I", zlib.crc32(text + b"b")), bytes(4)))
    assert shell.operate("unpack", "it", target="other") == ["damaged"]


def test_names_are_read_as_windows_and_macos_write_them(shell):
    def unpacked(**options):
        shell.sh("rm -rf out")
        return shell.operate("unpack", "it", target="out", **options) or shell.sh("cd out; find * -type f")

    write_zip(shell, "ソース\\表.txt".encode("cp932"))  # Both start with a character whose second byte is a backslash.
    assert (unpacked(usual_encoding="cp932"), shell.report["notes"][0][2]) == ("ソース/表.txt", "cp932")
    assert (unpacked(encoding="cp932"), shell.report["notes"]) == ("ソース/表.txt", [])
    write_zip(shell, "résumé".encode("cp437"))
    assert (unpacked(), unpacked(encoding="cp932")) == ("résumé", ["wrong_encoding"])
    said = b"\1" + struct.pack("<I", zlib.crc32(b"??")) + "да".encode()
    write_zip(shell, b"??", extra=struct.pack("<HH", 0x7075, len(said)) + said)
    assert unpacked() == "да"
    write_zip(shell, "d/ação".encode(), b"__MACOSX/d/._a", system=3)
    assert unpacked() == "d/ação"


def test_nothing_is_written_outside_the_folder_or_over_a_file_unasked(shell):
    shell.sh("mkdir out elsewhere; echo mine | tee secret out/taken; ln -s ../elsewhere out/door")
    before, file, link = shell.sh("find * ! -name it | sort"), tarfile.REGTYPE, tarfile.SYMTYPE
    for members, code in (
        ([("fine", file, ""), ("a/../../x", file, "")], "name_outside"),
        ([(f"{shell.home}/x", file, "")], "name_outside"),
        ([("x", tarfile.LNKTYPE, "../secret")], "name_outside"),
        ([("x", link, "../../secret"), ("y", tarfile.LNKTYPE, "x")], "link_outside"),
        ([("x", link, "/etc")], "link_outside"),
        ([("x", tarfile.CHRTYPE, "")], "special"),
        ([("door/x", file, "")], "exists"),
        ([("fine", file, ""), ("taken", file, "")], "exists"),
    ):
        write_tar(shell, *members)
        assert set(shell.operate("unpack", "it", target="out")) == {code}
        assert shell.sh("find * ! -name it | sort") == before
    write_zip(shell, b"..\\x")
    assert shell.operate("unpack", "it", target="out") == ["name_outside"]

    through = [("a", link, "../../elsewhere"), ("a/x", file, ""), ("here", link, "."), ("up", link, "here/..")]
    write_tar(shell, *through, ("loop", link, "loop"), ("taken", file, ""))
    assert shell.operate("unpack", "it", target="out", if_exists="keep_both") == ["exists", "link_outside"]
    assert shell.sh("echo out/* out/a/*; ls elsewhere; cat out/taken").split() == [
        *(f"out/{name}" for name in ("a", "door", "here", "loop", "taken", "taken-2", "a/x")),
        "mine",
    ]


def test_an_archive_that_is_damaged_or_lies_leaves_nothing(shell):
    shell.sh("seq 30000 | tee a >b; tar -cf t a b; tar -czf g a b; tar -cJf x a b; zip -q z.zip a b")
    for made, code in {
        "head -c $(($(stat -c %s a) / 512 * 512 + 1024)) t >it": "damaged",  # Just between two members.
        "head -c -4 g >it": "damaged",
        "head -c -40 x >it": "damaged",
        "head -c -40 z.zip >it": "damaged",
        "gzip <a >it": "not_archive",
        "zip -qP word - a >it": "encrypted",
        "tar -cf it -T /dev/null": "empty_archive",
        "rm it; mkfifo it": "not_archive",
    }.items():
        shell.sh(made)
        assert (shell.operate("unpack", "it", target="out"), (shell.home / "out").exists()) == ([code], False), made

    for size, code in ((10, "damaged"), (10**6, "damaged"), (2**60, "too_large")):
        with zipfile.ZipFile(shell.home / "lie", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("zeros", bytes(10**5))
            archive.filelist[0].file_size = size
        assert (shell.operate("unpack", "lie", target="out"), (shell.home / "out").exists()) == ([code], False)
