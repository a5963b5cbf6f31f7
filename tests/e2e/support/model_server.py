"""A model server on loopback that gives set answers, and refuses what the real APIs refuse."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

from driver import Reprise

KEY = "sk-test/0123456789abcdef"


@dataclass
class Raw:
    """An answer as it is on the wire. A list is a stream, which waits at each Event in it."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Reply:
    """An answer in any API's form, whole or streamed. A call is a tool's name and its arguments."""

    calls: list = field(default_factory=list)
    text: str = ""
    thinking: str = ""
    cut_off: bool = False
    input_tokens: int = 100  # of which 80 were read from the cache, and 15 written to it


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


def event(**data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def arguments_text(given):
    return given if isinstance(given, str) else json.dumps(given)


CACHE_DETAILS = {"cached_tokens": 80, "cache_write_tokens": 15}


def openai_reply(reply, ids):
    message = {"role": "assistant", "content": reply.text or None, "refusal": None}
    if reply.thinking:
        message["reasoning_content"] = reply.thinking
    for call_id, (name, given) in zip(ids, reply.calls, strict=True):
        function = {"name": name, "arguments": arguments_text(given)}
        call = {"id": call_id, "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    reason = "length" if reply.cut_off else "tool_calls" if reply.calls else "stop"
    return {
        "id": "completion",
        "object": "chat.completion",
        "created": 0,
        "model": "small",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": reply.input_tokens,
            "completion_tokens": 10,
            "total_tokens": reply.input_tokens + 10,
            "prompt_tokens_details": CACHE_DETAILS,
        },
    }


def openai_events(whole):
    head = whole | {"object": "chat.completion.chunk", "usage": None}
    (choice,) = whole["choices"]
    deltas = [{"role": "assistant"}]
    deltas += [{"content": half} for half in halves(choice["message"]["content"] or "")]
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        deltas.append({"tool_calls": [call | {"index": index}]})
    choices = [{"delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"delta": {}, "finish_reason": choice["finish_reason"]})
    chunks = [head | {"choices": [one | {"index": 0}]} for one in choices]
    chunks.append(head | {"choices": [], "usage": whole["usage"]})
    return [*(event(**chunk) for chunk in chunks), "data: [DONE]\n\n"]


def responses_reply(reply, ids):
    output = []
    if reply.thinking:
        summary = [{"type": "summary_text", "text": reply.thinking}]
        output.append({"type": "reasoning", "summary": summary, "encrypted_content": "signed"})
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        output.append({"type": "message", "role": "assistant", "content": content})
    for call_id, (name, given) in zip(ids, reply.calls, strict=True):
        call = {"call_id": call_id, "name": name, "arguments": arguments_text(given)}
        output.append({"type": "function_call"} | call)
    return {
        "id": "response",
        "object": "response",
        "created_at": 0,
        "model": "small",
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "status": "incomplete" if reply.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut_off else None,
        "error": None,
        "output": [{"id": f"item_{n}", "status": "completed"} | o for n, o in enumerate(output)],
        "usage": {
            "input_tokens": reply.input_tokens,
            "output_tokens": 10,
            "total_tokens": reply.input_tokens + 10,
            "input_tokens_details": CACHE_DETAILS,
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def responses_events(whole):
    begun = whole | {"status": "in_progress", "output": [], "usage": None}
    events = [{"type": "response.created", "response": begun}]
    for index, item in enumerate(whole["output"]):
        for stage in ("added", "done"):
            events.append(
                {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
            )
    events.append({"type": f"response.{whole['status']}", "response": whole})
    return [event(**one, sequence_number=number) for number, one in enumerate(events)]


def anthropic_reply(reply, ids):
    content = []
    if reply.thinking:
        content.append({"type": "thinking", "thinking": reply.thinking, "signature": "signed"})
    content.append({"type": "text", "text": reply.text})
    for call_id, (name, given) in zip(ids, reply.calls, strict=True):
        content.append({"type": "tool_use", "id": call_id, "name": name, "input": given})
    return {
        "id": "message",
        "type": "message",
        "role": "assistant",
        "model": "small",
        "content": content,
        "stop_reason": "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn",
        "usage": {
            "input_tokens": reply.input_tokens - 95,
            "cache_creation_input_tokens": 15,
            "cache_read_input_tokens": 80,
            "output_tokens": 10,
        },
    }


def anthropic_block_events(index, block):
    if block["type"] == "tool_use":
        empty = {"input": {}}
        pieces = halves(arguments_text(block["input"]))
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
    else:
        empty = {key: "" for key in block if key != "type"}
        deltas = [{"type": f"{key}_delta", key: block[key]} for key in empty]
    return [
        event(type="content_block_start", index=index, content_block=block | empty),
        *(event(type="content_block_delta", index=index, delta=delta) for delta in deltas),
        event(type="content_block_stop", index=index),
    ]


def anthropic_events(whole):
    usage = whole["usage"] | {"output_tokens": 1}
    begun = whole | {"content": [], "stop_reason": None, "usage": usage}
    events = [event(type="message_start", message=begun)]
    for index, block in enumerate(whole["content"]):
        events += anthropic_block_events(index, block)
    delta = {"stop_reason": whole["stop_reason"]}
    events.append(event(type="message_delta", delta=delta, usage={"output_tokens": 10}))
    return [*events, event(type="message_stop")]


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


def check_responses(body, headers):
    assert all(tool["type"] == "function" and tool["name"] for tool in body.get("tools", []))
    items = body["input"]
    for item, following in pairwise([*items, {"role": "user"}]):
        if item.get("type") == "reasoning":
            assert item["encrypted_content"] == "signed" and following.get("role") != "user"
    calls = [item for item in items if item.get("type") == "function_call"]
    assert all(isinstance(json.loads(call["arguments"]), dict) for call in calls)
    answered = [item["call_id"] for item in items if item.get("type") == "function_call_output"]
    assert answered == [call["call_id"] for call in calls]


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
    "/v1/chat/completions": (check_openai, openai_reply, openai_events),
    "/v1/responses": (check_responses, responses_reply, responses_events),
    "/v1/messages": (check_anthropic, anthropic_reply, anthropic_events),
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
            check, form, events = APIS[path]
            check(body, headers)
            answer = self.answers.pop(0)
        except (AssertionError, LookupError, ValueError) as fault:
            return error(400, "invalid_request_error", f"{fault!r} in request {len(self.requests)}")
        if isinstance(answer, Late):
            self._closing.wait(answer.seconds)
            answer = answer.answer
        if answer == self.HANG:
            self.hanging.set()
            self._closing.wait()
        if isinstance(answer, Reply):
            ids = [f"id_{len(self.requests)}_{n}" for n in range(len(answer.calls))]
            whole = form(answer, ids)
            return Raw(200, events(whole) if body.get("stream") else whole)
        return answer if isinstance(answer, Raw) else None

    def results(self):
        """The text of every tool result in the last request."""
        request = self.requests[-1]
        found = [item["output"] for item in request.get("input", []) if "output" in item]
        for message in request.get("messages", []):
            if message["role"] == "tool":
                found.append(message["content"])
            elif isinstance(message["content"], list):
                found += [b["content"] for b in message["content"] if b["type"] == "tool_result"]
        return found


# Each with the options under which time runs out before it is over.
LONG_OUTAGES = [
    (
        ModelServer.HANG,
        ("--agent-timeout=5", "--agent-option=request_timeout=6", "--agent-option=retries=0"),
    ),
    (ModelServer.HANG, ("--wall-limit=8",)),
    (error(503, "api_error", "Down", {"retry-after": "600"}), ("--wall-limit=8",)),
]


def episodes_in_long_outages(folder, agent, *options):
    """They only wait, so they run side by side."""

    def record(number):
        answer, limits = LONG_OUTAGES[number]
        (folder / str(number)).mkdir()
        reprise = Reprise(folder / str(number), "container")
        with ModelServer("openai", answer) as server:
            isolate(reprise, "openai", server)
            return reprise.run(agent, *options, *limits, status=3)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(record, range(len(LONG_OUTAGES))))


def isolate(reprise, api=None, server=None, key=KEY):
    """Leaves `reprise` no provider, key or proxy of the host's, and gives it this server."""
    for name in list(reprise.env):
        if name.startswith(("OPENAI_", "ANTHROPIC_")) or name.lower().endswith("_proxy"):
            del reprise.env[name]
    if server:
        reprise.env[f"{api.upper()}_BASE_URL"] = server.url
    if server and key:
        reprise.env[f"{api.upper()}_API_KEY"] = key
