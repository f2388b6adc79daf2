"""Times transfers against sftp with the same cipher, and Files beside stalled transfers and a crowd.

Each run of sftp logs in, while the gateway keeps its connection for a minute. sftp hashes nothing.

Usage, as root: .venv/bin/python -m benchmarks.transfers [--megabytes 1000] [--people 60] [--rounds 3]
"""

import argparse
import hashlib
import http.client
import json
import mmap
import os
import socket
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from benchmarks.installation import Installation, installed
from benchmarks.submission import ssh_command
from benchmarks.timing import median_ms, timed, wait_for

PERSON, OTHER = "sample0", "sample1"
SMALL_FILES, SMALL_BYTES, STALLED, LISTINGS = 1000, 4096, 50, 50
PIECE_BYTES = 128 * 1024 * 1024  # The largest that the page sends.
Work = Callable[[], object]


class Bench:
    def __init__(self, site: Installation, rounds: int) -> None:
        self.site, self.rounds, self.port = site, rounds, site.machines[0].port
        self.local = site.folder / "local"
        self.local.mkdir()
        *options, destination = ssh_command(site)[1:]
        options = ["-P" if option == "-p" else option for option in options]
        self._sftp = ["sftp", "-q", "-b", "-", "-c", "aes128-gcm@openssh.com", *options, destination]
        self._operator = destination.partition("@")[0]

    def sftp(self, command: str) -> None:
        subprocess.run(self._sftp, input=command.encode(), cwd=self.local, stdout=subprocess.DEVNULL, check=True)

    def curl(self, path: str, *options: str) -> None:
        # Given in the address, it would have the name of an uploaded file added to it.
        target = ["--request-target", f"/api/v1/files/content/?cluster=sandbox&path={path}"]
        token = f"Authorization: Bearer {self.site.tokens[PERSON]}"
        argv = ["curl", "--silent", "--fail", "-H", token, *options, *target, f"http://127.0.0.1:{self.port}/"]
        subprocess.run(argv, cwd=self.local, check=True)

    def put(self, route: str, body: bytes | memoryview) -> bytes:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            headers = {"Authorization": f"Bearer {self.site.tokens[PERSON]}"}
            connection.request("PUT", f"/api/v1/files/{route}", body, headers)
            response = connection.getresponse()
            assert response.status in (200, 204), response.read()
            return response.read()

    def remove_remote(self, name: str) -> None:
        self.site.as_root(f"rm -rf ~{PERSON}/{name} ~{self._operator}/{name}")

    def compare(self, title: str, ours: Work, theirs: Work, clear: Work) -> None:
        """In turns, and ours last. What an earlier turn wrote is removed, so that no flushing of it is timed."""

        def turn(work: Work) -> float:
            clear()
            return timed(work)

        [gateway] = self.site.machines[0].part("gateway")
        os.sync()
        began = sum(gateway.cpu_times()[:2])
        rounds = [(turn(theirs), turn(ours)) for _round in range(self.rounds)]
        peer, own = (statistics.median(column) for column in zip(*rounds, strict=True))
        busy = (sum(gateway.cpu_times()[:2]) - began) / self.rounds
        print(f"{title}: {own:.2f} s; sftp {peer:.2f} s ({own / peer:.2f}x). Gateway CPU: {busy:.2f} s", flush=True)

    def remove_local(self) -> None:
        subprocess.run(["rm", "-rf", "ours", "theirs"], cwd=self.local, check=True)


def random_file(path: Path, size: int) -> None:
    block = os.urandom(10**6)
    with path.open("wb") as file:
        file.writelines(block for _megabyte in range(size // 10**6))


def in_pieces(bench: Bench, name: str) -> None:
    """As the page does it, which hashes a piece while an earlier one is on its way."""
    size = (bench.local / name).stat().st_size
    upload = bench.site.api(PERSON, "files/uploads/", {"cluster": "sandbox", "path": name, "size": size})[1]
    with (bench.local / name).open("rb") as file, ThreadPoolExecutor(1) as thread:
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        pieces = {offset: data[offset : offset + PIECE_BYTES] for offset in range(0, size, PIECE_BYTES)}
        for offset, digest in zip(pieces, thread.map(hashlib.sha256, pieces.values()), strict=True):
            bench.put(f"uploads/{upload['id']}/?offset={offset}&sha256={digest.hexdigest()}", pieces[offset])


def large_file(bench: Bench, size: int) -> None:
    random_file(bench.local / "large", size)
    title, put, clear = f"{size // 10**6} MB", partial(bench.sftp, "put large"), partial(bench.remove_remote, "large")
    bench.compare(f"{title} up, in hashed pieces", partial(in_pieces, bench, "large"), put, clear)
    bench.compare(f"{title} up, in one request", partial(bench.curl, "large", "-T", "large"), put, clear)
    put()
    get = partial(bench.sftp, "get large theirs")
    bench.compare(f"{title} down", partial(bench.curl, "large", "-o", "ours"), get, bench.remove_local)
    subprocess.run(["cmp", "large", "ours"], cwd=bench.local, check=True)
    bench.remove_local()
    clear()


def small_files(bench: Bench) -> None:
    def as_a_batch() -> None:
        body = bytearray()
        for path in sorted(folder.iterdir()):
            data = path.read_bytes()
            entry = {"name": path.name, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
            body += json.dumps(entry).encode() + b"\n" + data
        assert json.loads(bench.put("batch/?cluster=sandbox&path=small", bytes(body)))["written"] == SMALL_FILES

    (folder := bench.local / "small").mkdir()
    for number in range(SMALL_FILES):
        (folder / f"{number}.dat").write_bytes(os.urandom(SMALL_BYTES))
    title, clear = f"{SMALL_FILES} files of {SMALL_BYTES} bytes", partial(bench.remove_remote, "small")
    bench.compare(f"{title} up", as_a_batch, partial(bench.sftp, "put -r small"), clear)
    bench.sftp("put -r small")
    as_a_zip, get = partial(bench.curl, "small", "-o", "ours"), partial(bench.sftp, "get -r small theirs")
    bench.compare(f"{title} down, as a zip", as_a_zip, get, bench.remove_local)


def memory(bench: Bench, size: int) -> None:
    """The peak of the gateway and the web process together, during an upload and a download."""
    machine = bench.site.machines[0]
    processes = [*machine.part("gateway"), *machine.part("web")]

    def there_and_back() -> None:
        bench.curl("large", "-T", "large")
        bench.curl("large", "-o", os.devnull)

    def peak_with(count: int) -> float:
        random_file(bench.local / "large", count)
        with ThreadPoolExecutor(1) as thread:
            work = thread.submit(there_and_back)
            peak = 0
            while not work.done():
                peak = max(peak, sum(process.memory_info().rss for process in processes))
                time.sleep(0.02)
            work.result()
        bench.remove_remote("large")
        return peak / 10**6

    small, large = peak_with(size // 10), peak_with(size)
    print(f"Memory: {large:.0f} MB at {size // 10**6} MB; {small:.0f} MB at a tenth ({large / small:.2f}x)", flush=True)


def stall(bench: Bench, who: str, is_upload: bool) -> socket.socket:
    """A download that is never read, or an upload that never comes."""
    method, path, more = ("PUT", os.urandom(4).hex(), "Content-Length: 999\r\n") if is_upload else ("GET", "sparse", "")
    connection = socket.create_connection(("127.0.0.1", bench.port))
    connection.sendall(
        f"{method} /api/v1/files/content/?cluster=sandbox&path={path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        f"Authorization: Bearer {bench.site.tokens[who]}\r\n{more}\r\n".encode()
    )
    return connection


def beside_stalled(bench: Bench) -> None:
    """They are spread over enough people for all of them to be under way."""
    from django.conf import settings

    from gateway import client
    from gateway.state import TRANSFERS_PER_LOGIN

    def count_open() -> int:
        return int(client.ask(settings.PORTAL_GATEWAY.control_socket, "/status")["open"].get("transfer", 0))

    def listing() -> None:
        assert machine.ask("GET", "/files/", Cookie=cookie)[0] == 200

    site, machine = bench.site, bench.site.machines[0]
    cookie, people = f"sessionid={site.session_of(OTHER)}", [name for name in site.people if name != OTHER][:10]
    for who in people:
        site.sandbox.run(who, "bash", "-c", "truncate -s 10G ~/sparse")
    median_ms(listing)
    usual = median_ms(listing, LISTINGS)
    with ExitStack() as stalled:
        for number in range(STALLED):
            stalled.enter_context(stall(bench, people[number % len(people)], is_upload=number >= STALLED // 2))
        expected = min(STALLED, len(people) * TRANSFERS_PER_LOGIN)
        wait_for(lambda: count_open() == expected, pause=0.5)
        time.sleep(4)  # Until the downloads have filled every buffer on their way.
        beside, count = median_ms(listing, LISTINGS), count_open()
    title = f"A listing beside {STALLED} stalled transfers, of which {count} are open"
    print(f"{title}: {beside:.0f} ms; alone {usual:.0f} ms ({beside / usual:.2f}x)", flush=True)


def crowd(site: Installation) -> None:
    """Before anything else, so that nobody has a connection to the cluster yet."""
    cookies, start = [f"sessionid={site.session_of(who)}" for who in site.people], threading.Barrier(len(site.people))

    def open_files(cookie: str) -> int:
        start.wait()
        return site.machines[0].ask("GET", "/files/", Cookie=cookie)[0]

    began = time.perf_counter()
    with ThreadPoolExecutor(len(cookies)) as threads:
        refused = sum(status != 200 for status in threads.map(open_files, cookies))
    seconds = time.perf_counter() - began
    print(
        f"{len(cookies)} people open Files at once: {refused} refused, and the last waits {seconds:.1f} s", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--people", type=int, default=60, help="At least 2")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with installed(people=options.people) as site:
        crowd(site)
        bench, size = Bench(site, options.rounds), options.megabytes * 10**6
        small_files(bench)
        large_file(bench, size)
        memory(bench, size)
        beside_stalled(bench)


if __name__ == "__main__":
    main()
