"""The life of a gRPC connection, with HTTP/2 written by hand. Real clients are tested in ecosystem/."""

import base64
import socket
import struct

import pytest

from harness import PATIENCE, wait_until
from workers import ask, external, name_of

DATA, HEADERS, RST_STREAM, SETTINGS, GOAWAY = 0, 1, 3, 4, 7
END_STREAM, END_HEADERS = 1, 4


def frame(kind, flags, stream, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def call(stream, method, message):
    path = f"/api.v1.beta1.DBManager/{method}ObservationLog"
    headers = {
        ":method": "POST",
        ":scheme": "http",
        ":authority": "k",
        ":path": path,
        "content-type": "application/grpc",
    }
    block = "".join(f"\0{len(name):c}{name}{len(value):c}{value}" for name, value in headers.items()).encode()
    body = struct.pack(">BI", 0, len(message)) + message
    return frame(HEADERS, END_HEADERS, stream, block) + frame(DATA, END_STREAM, stream, body)


class Tunnel:
    def __init__(self, service):
        self.socket = socket.create_connection(("127.0.0.1", service.port), PATIENCE)
        self.input = self.socket.makefile("rb")
        password = base64.b64encode(f":{service.token}".encode()).decode()
        self.send(
            f"CONNECT katib-db-manager.kubeflow:6789 HTTP/1.0\r\nProxy-Authorization: Basic {password}\r\n\r\n".encode()
        )
        assert self.input.readline().split()[1] == b"200" and self.input.readline() == b"\r\n"
        self.send(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0))

    def send(self, content):
        self.socket.sendall(content)

    def next(self, kind):
        while header := self.input.read(9):
            payload = self.input.read(int.from_bytes(header[:3], "big"))
            if header[3] == kind:
                return payload
        pytest.fail(f"the connection ended before a frame of type {kind}")

    def close(self):
        self.input.close()
        self.socket.close()


def test_calls_are_answered_and_clients_may_leave_at_any_time(service):
    service.create(external())
    trial = field(1, name_of(ask(service)[0]).encode())
    metric = field(2, field(1, b"loss") + field(2, b"0.5"))
    report = trial + field(2, field(1, metric))
    staying = Tunnel(service)
    staying.send(call(1, "Report", report))
    assert staying.next(DATA) == bytes(5)
    staying.send(call(3, "Get", trial))
    assert staying.next(DATA).endswith(metric)
    staying.send(call(5, "Delete", trial))
    assert staying.next(DATA) == bytes(5)
    staying.send(call(7, "Get", trial))
    assert staying.next(DATA)[5:] == field(1, b"")

    cancelled = b"".join(call(n, "Report", report) + frame(RST_STREAM, 0, n, bytes(4)) for n in range(1, 99, 2))
    for last_words in [b"", b"no HTTP/2" * 9, call(1, "Report", report)[:-3], call(1, "Report", report), cancelled]:
        leaving = Tunnel(service)
        leaving.send(last_words)
        leaving.close()
    wait_until(lambda: service.figure("trimpot_http_streams") == 1, "the tunnels to close")
    service.stop()
    staying.next(GOAWAY)
    staying.close()
