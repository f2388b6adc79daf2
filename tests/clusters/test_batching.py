import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from clusters.ssh.batching import BatchingSocket


def test_what_is_gathered_keeps_its_order_and_goes_with_another_threads_packet():
    near, far = socket.socketpair()
    with BatchingSocket(near) as sock, far:
        with sock.gathering():
            sock.send(b"a")
            with pytest.raises(BlockingIOError):
                far.recv(9, socket.MSG_DONTWAIT)
            (other := threading.Thread(target=sock.send, args=[b"b"])).start()
            other.join()
            assert far.recv(9) == b"ab"
            sock.send(b"c")
        assert far.recv(9) == b"c"
        far.sendall(b"12345")
        far.shutdown(socket.SHUT_WR)
        assert [sock.recv(2) for _read in range(4)] == [b"12", b"34", b"5", b""]


def test_what_is_gathered_arrives_whole_when_the_socket_takes_a_part_at_a_time():
    near, far = socket.socketpair()
    near.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    near.settimeout(0.1)
    packets = [os.urandom(size) for size in [32_749] * 8 + [3] * 2000]
    with far, far.makefile("rb") as output, ThreadPoolExecutor() as threads:
        arriving = threads.submit(output.read)
        with BatchingSocket(near) as sock, sock.gathering():
            for packet in packets:
                sock.send(packet)
        assert arriving.result() == b"".join(packets)
