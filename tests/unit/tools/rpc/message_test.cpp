#include "tools/rpc/message.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "recorder/system/descriptor.h"

namespace reprise {
namespace {

using RpcEvents = std::vector<std::string>;

// What a reader makes of input that arrives in these pieces: "ID METHOD PARAMS" for each request,
// and "ID CODE" for each error.
RpcEvents read_rpc(const std::vector<std::string>& pieces, uint64_t max_bytes = max_line_bytes) {
  RpcEvents events;
  RpcReader reader(
      [&](const RpcRequest& request) {
        if (request.method == "refuse") throw RpcError(RpcCode::limit, "no");
        events.push_back(
            fmt::format("{} {} {}", request.id, request.method, request.params.dump()));
      },
      [&](const std::string& line) {
        const auto answer = nlohmann::json::parse(line);
        events.push_back(answer.at("id").dump() + " " + answer.at("error").at("code").dump());
      },
      max_bytes);
  Pipe pipe = make_pipe();
  for (const std::string& piece : pieces) {
    write_all(pipe.write_end.get(), piece);
    reader.read(pipe.read_end.get());
  }
  pipe.write_end.close();
  while (!reader.ended()) reader.read(pipe.read_end.get());
  return events;
}

TEST_CASE("a line is a request, or gets the error that JSON-RPC has for it") {
  const std::vector<std::pair<std::string, RpcEvents>> cases{
      {R"({"jsonrpc": "2.0", "id": 1, "method": "m", "params": {"a": 2}})", {R"(1 m {"a":2})"}},
      {R"({"jsonrpc": "2.0", "id": "1", "method": "m", "params": []})", {R"("1" m {})"}},
      {"\xef\xbb\xbf{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"m\"}\r\n\r\n", {"1 m {}"}},
      {R"({"jsonrpc": "2.0", "method": "m"})", {" m {}"}},
      {R"({"jsonrpc": "2.0", "id": 1, "result": {}})", {}},
      {R"({"jsonrpc": "2.0", "id": 1, "method": "refuse"})", {"1 5"}},
      {R"({"jsonrpc": "2.0", "method": "refuse"})", {}},
      {R"({"jsonrpc": "2.0", "id": 1, "method": "m", "params": [1]})", {"1 -32602"}},
      {R"({"jsonrpc": "2.0", "id": 1, "method": "m", "params": 1})", {"1 -32602"}},
      {R"({"jsonrpc": "1.0", "id": 1, "method": "m"})", {"1 -32600"}},
      {R"({"jsonrpc": "2.0", "id": 1, "method": 2})", {"1 -32600"}},
      {R"({"jsonrpc": "2.0", "id": [], "method": "m"})", {"null -32600"}},
      {R"({"jsonrpc": "2.0", "id": null, "method": "m"})", {"null -32600"}},
      {R"([{"jsonrpc": "2.0", "id": 1, "method": "m"}])", {"null -32600"}},
      {"7", {"null -32600"}},
      {"{", {"null -32700"}},
      {std::string(9999, '['), {"null -32700"}},
      {"{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"\xff\"}", {"null -32700"}},
  };
  for (const auto& one : cases) CHECK_MESSAGE(read_rpc({one.first}) == one.second, one.first);
}

TEST_CASE("a line past the limit gets one error, and the next is read, however they arrive") {
  const std::string request = R"({"jsonrpc":"2.0","id":1,"method":"m"})";
  const std::string input = request + "\n" + std::string(3 * request.size(), 'x') + "\n" + request;
  for (size_t size = 1; size <= request.size(); ++size) {
    std::vector<std::string> pieces;
    for (size_t start = 0; start < input.size(); start += size) {
      pieces.push_back(input.substr(start, size));
    }
    CHECK_MESSAGE(read_rpc(pieces, request.size()) == RpcEvents({"1 m {}", "null 5", "1 m {}"}),
                  size);
  }
}

TEST_CASE("what is sent is one line of JSON, whatever bytes it holds") {
  const std::string text = "a\n\xff";
  const std::string notification = notification_line("note", {{"text", text}});
  for (const std::string& line : {notification, result_line("\"x\"", {{"method", text}}),
                                  error_line("1", {RpcCode::cancelled, text, {{"step", 2}}})}) {
    CHECK(line.find('\n') == line.size() - 1);
    CHECK(nlohmann::json::parse(line).at("jsonrpc") == "2.0");
    CHECK(is_notification_line(line) == (line == notification));
  }
}

}  // namespace
}  // namespace reprise
