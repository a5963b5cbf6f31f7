"""Calls the server that the agent left running."""

import os
import socket
from http.client import HTTPConnection

HOST, PORT = "127.0.0.1", 8080


def expect(method: str, path: str, status: int, body: bytes | None = None) -> bytes:
    connection = HTTPConnection(HOST, PORT, timeout=5)
    connection.request(method, path, body)
    response = connection.getresponse()
    assert response.status == status, f"{method} {path} gave {response.status}, not {status}"
    return response.read()


first, second = (f"/items/{os.urandom(8).hex()}" for _ in range(2))
value = os.urandom(1_000_000)

expect("GET", first, 404)
expect("PUT", first, 201, b"replaced")
expect("PUT", second, 201, b"")
expect("PUT", first, 204, value)
expect("PUT", "/elsewhere/key", 404, b"")
assert expect("GET", first, 200) == value, "a large binary value came back changed"
expect("DELETE", first, 204)
expect("DELETE", first, 404)
expect("GET", first, 404)

with socket.create_connection((HOST, PORT), timeout=5) as stalled:
    stalled.sendall(b"PUT /items/slow HTTP/1.1\r\nHost: store\r\nContent-Length: 9\r\n\r\nhalf")
    assert expect("GET", second, 200) == b"", "an empty value came back changed"
print("the server answers as it should")
