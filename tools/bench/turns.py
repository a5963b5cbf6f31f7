"""How a trace grows with a model's turns, each of which sends the whole conversation again."""

import json
import os
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer

from bench.figures import MB, Figure
from bench.rig import Rig


class Model(BaseHTTPRequestHandler):
    """Asks for a command with 400 bytes of new output at each turn."""

    def do_POST(self) -> None:
        turn = len(json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"])
        arguments = json.dumps({"command": "head -c 300 /dev/urandom | base64"})
        function = {"name": "exec", "arguments": arguments}
        calls = [{"id": f"call_{turn}", "type": "function", "function": function}]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
        self.send_response(200)
        self.end_headers()
        choice = {"message": message, "finish_reason": "tool_calls"}
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_: object) -> None:
        pass


def turns(rig: Rig) -> Iterator[Figure]:
    # The user's key and proxies stay out of it.
    env = {k: v for k, v in os.environ.items() if not k.lower().endswith(("_proxy", "_api_key"))}
    sizes = {}
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [*rig.recording("openai:mock"), "--backend=container", "--gap=0"]
        command += ["--agent-option=api=chat"]
        command += [f"--agent-option=base_url=http://127.0.0.1:{server.server_port}/v1"]
        for count in 30, 300:
            subprocess.run(
                [*command, f"--max-steps={count}"], env=env, stdout=subprocess.DEVNULL, check=True
            )
            assert len(rig.output("show", rig.trace)["steps"]) == count
            sizes[count] = rig.trace.stat().st_size
        server.shutdown()
    yield Figure("a trace of 30 turns of a model", sizes[30] / MB, "MB")
    yield Figure("300 turns against that", sizes[300] / sizes[30], "times", at_most=12)
