"""A model server on loopback that gives set answers, and refuses what the real APIs refuse."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test/0123456789abcdef"


@dataclass
class Raw:
    """An answer as it is on the wire. A list is a stream, which waits at each Event in it."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Reply:
    """An answer in either API's form. Each call is a tool's name and its arguments."""

    calls: list = field(default_factory=list)
    text: str = ""
    thinking: str = ""
    cut_off: bool = False


@dataclass
class Late:
    """An answer that takes its time."""

    seconds: float
    answer: object


def command(text):
    return Reply([("exec", {"command": text})])


def error(status, kind, message, headers=None):
    body = {"type": "error", "error": {"type": kind, "code": kind, "message": message}}
    return Raw(status, body, headers or {})


def openai_reply(reply, ids):
    message = {"role": "assistant", "content": reply.text or None, "refusal": None}
    if reply.thinking:
        message["reasoning_content"] = reply.thinking
    for call_id, (name, given) in zip(ids, reply.calls, strict=True):
        function = {
            "name": name,
            "arguments": given if isinstance(given, str) else json.dumps(given),
        }
        call = {"id": call_id, "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    reason = "length" if reply.cut_off else "tool_calls" if reply.calls else "stop"
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }


def anthropic_reply(reply, ids):
    content = []
    if reply.thinking:
        content.append({"type": "thinking", "thinking": reply.thinking, "signature": "signed"})
    content.append({"type": "text", "text": reply.text})
    for call_id, (name, given) in zip(ids, reply.calls, strict=True):
        content.append({"type": "tool_use", "id": call_id, "name": name, "input": given})
    usage = {"input_tokens": 5, "cache_creation_input_tokens": 15, "cache_read_input_tokens": 80}
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn",
        "usage": usage | {"output_tokens": 10},
    }


def check_openai(body, headers):
    assert headers["content-type"] == "application/json"
    for tool in body.get("tools", []):
        assert tool["type"] == "function" and tool["function"]["parameters"]["type"] == "object"
    unanswered = []
    for message in body["messages"]:
        if message["role"] == "tool":
            unanswered.remove(message["tool_call_id"])
            continue
        assert not unanswered
        assert isinstance(message["content"], str | list) or message["tool_calls"]
        for call in message.get("tool_calls", []):
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            unanswered.append(call["id"])
    assert not unanswered


def check_anthropic(body, headers):
    assert headers["anthropic-version"] and body["max_tokens"] > 0
    assert all(tool["input_schema"]["type"] == "object" for tool in body.get("tools", []))
    assert json.dumps(body).count('"cache_control"') <= 4
    unanswered = []
    for position, message in enumerate(body["messages"]):
        blocks = message["content"]
        assert message["role"] == ("user", "assistant")[position % 2]
        assert [block["tool_use_id"] for block in blocks[: len(unanswered)]] == unanswered
        assert blocks[-1]["type"] != "thinking"
        assert all(block["text"].strip() for block in blocks if block["type"] == "text")
        assert all(b["signature"] == "signed" for b in blocks if b["type"] == "thinking")
        uses = [block for block in blocks if block["type"] == "tool_use"]
        assert all(isinstance(use["input"], dict) for use in uses)
        unanswered = [use["id"] for use in uses]
    assert body["messages"][-1]["role"] == "user"


APIS = {
    "/v1/chat/completions": (check_openai, openai_reply),
    "/v1/messages": (check_anthropic, anthropic_reply),
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        answer = self.server.answer(self.path, body, self.headers)
        if answer is None:
            return
        streams = isinstance(answer.body, list)
        self.send_response(answer.status)
        media_type = "text/event-stream; charset=utf-8" if streams else "application/json"
        for name, value in ({"content-type": media_type} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in answer.body if streams else [answer.body]:
            if isinstance(piece, threading.Event):
                piece.wait()
            else:
                self.wfile.write((piece if isinstance(piece, str) else json.dumps(piece)).encode())

    def log_message(self, *arguments):
        pass


class ModelServer(ThreadingHTTPServer):
    """Besides a Reply, a Raw or a Late, an answer may be DROP or HANG."""

    DROP = "drop"
    HANG = "hang"

    def __init__(self, api, *answers):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}" + ("/v1" if api == "openai" else "")
        self.answers = list(answers)
        self.requests = []
        self.headers = []
        self.hanging = threading.Event()
        self._closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *raised):
        self._closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, path, body, headers):
        self.requests.append(body)
        self.headers.append(headers)
        try:
            check, form = APIS[path]
            check(body, headers)
            answer = self.answers.pop(0)
        except (AssertionError, LookupError, ValueError) as fault:
            return error(400, "invalid_request_error", f"{fault!r} in {body.get('messages')}")
        if isinstance(answer, Late):
            self._closing.wait(answer.seconds)
            answer = answer.answer
        if answer == self.HANG:
            self.hanging.set()
            self._closing.wait()
        if isinstance(answer, Reply):
            ids = [f"id_{len(self.requests)}_{n}" for n in range(len(answer.calls))]
            return Raw(200, form(answer, ids))
        return answer if isinstance(answer, Raw) else None

    def results(self):
        """The text of every tool result in the last request."""
        found = []
        for message in self.requests[-1]["messages"]:
            if message["role"] == "tool":
                found.append(message["content"])
            elif isinstance(message["content"], list):
                found += [b["content"] for b in message["content"] if b["type"] == "tool_result"]
        return found


# Each with the options under which time runs out before it is over.
OUTAGES = [
    (
        ModelServer.HANG,
        ("--agent-timeout=5", "--agent-option=request_timeout=6", "--agent-option=retries=0"),
    ),
    (ModelServer.HANG, ("--wall-limit=8",)),
    (error(503, "api_error", "Down", {"retry-after": "600"}), ("--wall-limit=8",)),
]


def isolate(reprise, api=None, server=None, key=KEY):
    """Leaves `reprise` no provider, key or proxy of the host's, and gives it this server."""
    for name in list(reprise.env):
        if name.startswith(("OPENAI_", "ANTHROPIC_")) or name.lower().endswith("_proxy"):
            del reprise.env[name]
    if server:
        reprise.env[f"{api.upper()}_BASE_URL"] = server.url
    if server and key:
        reprise.env[f"{api.upper()}_API_KEY"] = key
