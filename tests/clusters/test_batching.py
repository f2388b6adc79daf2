import socket
import threading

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
