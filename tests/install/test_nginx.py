import socket
import ssl

from tests.fixtures.ports import free_port
from tests.install.test_walk import nginx


def test_a_client_cannot_choose_its_address_by_way_of_the_apps_name(tmp_path):
    """nginx chooses the server by the request's line, and the gateway by its Host."""
    port = free_port()
    with socket.create_server(("127.0.0.1", 0)) as gateway, nginx(tmp_path, port, gateway.getsockname()[1]):
        gateway.settimeout(30)
        trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
        with trust.wrap_socket(socket.create_connection(("127.0.0.1", port)), server_hostname="localhost") as client:
            client.sendall(
                b"GET https://a.apps.localhost/ HTTP/1.1\r\nHost: localhost\r\nX-Forwarded-For: 192.0.2.1\r\n\r\n"
            )
            with gateway.accept()[0] as passed:
                head = passed.recv(10_000)
    assert (b"192.0.2.1" in head, b"X-Forwarded-For: 127.0.0.1" in head) == (False, True)
