"""Requests whose sender stops after the head, over a connection of their own."""

import http.client
import json
import socket

FORM = "multipart/form-data; boundary=x"


def form(**fields):
    parts = (
        b'--x\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n' % (name.encode(), value)
        for name, value in fields.items()
    )
    return b"".join(parts) + b"--x--\r\n"


class SlowSender:
    """`body` is a form's bytes, or a JSON value. `length` replaces the Content-Length line."""

    def __init__(self, api, path, body, *, method="POST", length=None):
        is_form = isinstance(body, bytes)
        self.body = body if is_form else json.dumps(body).encode()
        self.socket = socket.create_connection(("127.0.0.1", api.http.base_url.port), timeout=60)
        self.socket.sendall(
            f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {api.key}\r\n"
            f"Content-Type: {FORM if is_form else 'application/json'}\r\n"
            "Expect: 100-continue\r\n"
            f"{length or f'Content-Length: {len(self.body)}'}\r\n\r\n".encode()
        )

    def admitted(self):
        """Returns once the service has accepted the key and waits for the body."""
        go_on = b"HTTP/1.1 100 Continue\r\n\r\n"
        assert self.socket.recv(len(go_on), socket.MSG_WAITALL) == go_on
        return self

    def send(self, data):
        self.socket.sendall(data)
        return self

    def status(self):
        with self.socket, http.client.HTTPResponse(self.socket) as response:
            response.begin()
            return response.status

    def finish(self):
        return self.send(self.body).status()
