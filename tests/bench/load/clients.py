"""Many keep-alive HTTP clients on one thread, light enough to share two cores with the service."""

import json
import select
import socket
import time

from harness import API


def drive(service, conversations, seconds):
    """Runs generators that yield (path, body) and are sent the reply's body, each on a connection of its own.

    Returns the requests answered per second.
    """
    head = (
        f"POST {API}/namespaces/default/%b HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {service.token}\r\n"
        "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
    ).encode()
    poller, clients = select.epoll(), {}

    def send(connection, request):
        path, body = request
        connection.sendall(head % (path, len(body), body))

    for conversation in conversations:
        connection = socket.create_connection(("127.0.0.1", service.port))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        clients[connection.fileno()] = connection, conversation
        poller.register(connection, select.EPOLLIN)
        send(connection, next(conversation))
    began, answered = time.monotonic(), 0
    while clients:
        over = time.monotonic() - began > seconds
        for descriptor, _ in poller.poll():
            connection, conversation = clients[descriptor]
            answered += 1
            try:
                request = conversation.send(read_reply(connection))
            except StopIteration:
                request = None
            # A conversation ends between trials, so none is left running.
            if request is None or (over and not request[0].endswith(b"/tell")):
                del clients[descriptor]
                connection.close()
            else:
                send(connection, request)
    poller.close()
    return answered / (time.monotonic() - began)


def read_reply(connection):
    received = connection.recv(1 << 16)
    head, _, body = received.partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200"), received
    length = int(head.lower().partition(b"content-length:")[2].partition(b"\r")[0])
    while len(body) < length:
        body += connection.recv(1 << 16)
    return body


def reporting(trial):
    path = f"trials/{trial}/metrics".encode()
    for step in range(10**9):
        yield path, b'{"metrics": {"loss": %r}, "step": %d}' % (1 / (step + 3), step)


def asking_and_telling(experiment):
    path = f"experiments/{experiment}/ask".encode()
    while items := json.loads((yield path, b"{}"))["items"]:
        loss = items[0]["spec"]["parameterAssignments"][0]["value"]
        yield f"trials/{items[0]['metadata']['name']}/tell".encode(), f'{{"metrics": {{"loss": {loss}}}}}'.encode()
