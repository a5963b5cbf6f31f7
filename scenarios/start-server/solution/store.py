"""A key-value store over HTTP."""

import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

items: dict[str, bytes] = {}


class Handler(BaseHTTPRequestHandler):
    def answer(self, status: int, body: bytes = b"") -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def do_PUT(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not re.fullmatch("/items/[A-Za-z0-9]+", self.path):
            return self.answer(404)
        status = 204 if self.path in items else 201
        items[self.path] = body
        return self.answer(status)

    def do_GET(self) -> None:
        body = items.get(self.path)
        self.answer(404 if body is None else 200, body or b"")

    def do_DELETE(self) -> None:
        self.answer(404 if items.pop(self.path, None) is None else 204)


ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
