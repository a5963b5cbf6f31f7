"""A JSON-RPC client of `reprise serve` and `reprise mcp`."""

import itertools
import json
import subprocess
from contextlib import contextmanager

from driver import HANG_SECONDS


def request(method, params=None, **fields):
    return json.dumps({"jsonrpc": "2.0", "method": method, "params": params or {}} | fields)


class RpcClient:
    def __init__(self, process):
        self.process = process
        self.received = []
        self._ids = (f"request {number}" for number in itertools.count())

    def write(self, line):
        print(line, file=self.process.stdin, flush=True)

    def notify(self, method, /, **params):
        self.write(request(method, params))

    def send(self, method, /, **params):
        """Gives the request's id."""
        self.write(request(method, params, id=(sent := next(self._ids))))
        return sent

    def receive(self):
        self.received.append(json.loads(self.process.stdout.readline()))
        return self.received[-1]

    def wait_for(self, is_wanted):
        """The first such message, which may have come already."""
        return next(filter(is_wanted, itertools.chain(self.received, iter(self.receive, None))))

    def answer(self, sent):
        return self.wait_for(lambda message: message.get("id") == sent)

    def result(self, sent):
        answer = self.answer(sent)
        assert "result" in answer, answer
        return answer["result"]

    def error(self, sent):
        answer = self.answer(sent)
        assert "error" in answer, answer
        return answer["error"]

    def call(self, method, /, **params):
        return self.result(self.send(method, **params))

    def fail(self, method, /, **params):
        return self.error(self.send(method, **params))

    def notifications(self, method):
        return [message["params"] for message in self.received if message.get("method") == method]


@contextmanager
def connect(reprise, *arguments, status=0):
    """Ends when every process that shares the server's standard error has."""
    with reprise.start(*arguments, stdin=subprocess.PIPE, start_new_session=True) as process:
        yield RpcClient(process)
        _, err = process.communicate(timeout=HANG_SECONDS)
    assert process.returncode == status, err
