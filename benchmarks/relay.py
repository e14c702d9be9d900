"""A relay on loopback that counts the bytes which clients send to a server."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


@contextmanager
def counting(server):
    """Yields the URL to use in the server's place, and a list of the sizes sent."""
    sent = []
    if server is None:
        yield None, sent
        return
    url = urlsplit(server)

    def pass_on(source, target, sizes):
        with suppress(OSError):
            while block := source.recv(1 << 20):
                target.sendall(block)
                sizes.append(len(block))
            target.shutdown(socket.SHUT_WR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((url.hostname, url.port)) as upstream:
                for end in (upstream, self.request):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=pass_on, args=(upstream, self.request, [])).start()
                pass_on(self.request, upstream, sent)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever).start()
        try:
            yield f"{url.scheme}://127.0.0.1:{relay.server_address[1]}", sent
        finally:
            relay.shutdown()
