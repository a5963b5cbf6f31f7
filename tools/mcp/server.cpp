#include "tools/mcp/server.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "harness/agents/action_json.h"
#include "harness/host/json.h"
#include "harness/host/line_buffer.h"
#include "harness/host/api_keys.h"
#include "harness/agents/tool_table.h"
#include "harness/host/cancellation.h"
#include "harness/host/version.h"
#include "recorder/codec/text.h"
#include "recorder/model/names.h"

namespace reprise {
namespace {

using nlohmann::json;

// Newest first. They do not differ in what is served here.
constexpr auto protocol_versions =
    std::to_array<std::string_view>({"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"});

// JSON-RPC's error codes.
constexpr int parse_error = -32700;
constexpr int invalid_request = -32600;
constexpr int method_not_found = -32601;
constexpr int invalid_params = -32602;

constexpr size_t quoted_name_bytes = 100;

json rpc_error(int code, std::string_view message) {
  return {{"code", code}, {"message", message}};
}

json tool_result(const std::string& text, bool failed) {
  return {{"content", json::array({{{"type", "text"}, {"text", text}}})}, {"isError", failed}};
}

json tool_list(Toolset toolset) {
  json tools = tools_json("inputSchema", toolset);
  for (const ToolDefinition& definition : tools_in(toolset)) {
    tools[static_cast<size_t>(definition.tool)]["annotations"]["readOnlyHint"] =
        definition.read_only;
  }
  const auto add = [&tools](const char* name, const char* description, bool read_only) {
    tools.push_back({{"name", name},
                     {"description", description},
                     {"inputSchema", {{"type", "object"}, {"properties", json::object()}}},
                     {"annotations", {{"readOnlyHint", read_only}}}});
  };
  // Many clients show their model nothing of a server's instructions, or only their start.
  add("get_task", "Get the task that is to be done on this machine. Call this first.", true);
  add("finish", "End the episode and have the work checked. No tool works afterwards.", false);
  return {{"tools", tools}};
}

json greeting(const json& params, const std::string& instruction) {
  const std::string asked = text_member(params, "protocolVersion");
  const bool known = std::ranges::count(protocol_versions, asked) != 0;
  return {
      {"protocolVersion", known ? asked : protocol_versions.front()},
      {"capabilities", {{"tools", json::object()}}},
      {"serverInfo", {{"name", "reprise"}, {"version", reprise_version()}}},
      {"instructions",
       "These tools work on a Linux machine of its own, not on yours. Call finish when the task "
       "is done. The task:\n\n" +
           instruction}};
}

}  // namespace

McpServer::McpServer(std::string instruction, Toolset toolset, int lifeline)
    : instruction_(instruction.empty() ? "No task was set: do as your user asks."
                                       : std::move(instruction)),
      toolset_(toolset),
      reader_([this, lifeline] {
        try {
          read_until_gone(lifeline);
        } catch (const std::exception& error) {
          send(nullptr, "error", rpc_error(invalid_request, error.what()));
        }
        clients_.push(std::nullopt);
        calls_.push(std::nullopt);
      }) {}

McpServer::~McpServer() {
  shutdown_.write_end.close();
  reader_.join();
}

std::optional<std::string> McpServer::await_client() {
  wait_for_input(clients_.descriptor());
  return clients_.pop().value_or(std::nullopt);
}

std::optional<McpCall> McpServer::await_call(std::chrono::steady_clock::time_point deadline) {
  while (!gone_ && wait_for_input(calls_.descriptor(), deadline)) {
    std::optional<McpCall> call = calls_.pop().value_or(std::nullopt);
    gone_ = !call;
    if (call && is_open(call->id)) return call;
  }
  return std::nullopt;
}

void McpServer::answer(const std::string& id, const std::string& text, bool failed) {
  {
    const std::lock_guard lock(open_mutex_);
    if (open_ids_.erase(id) == 0) return;
  }
  send(parse_json(id), "result", tool_result(text, failed));
}

bool McpServer::is_open(const std::string& id) {
  const std::lock_guard lock(open_mutex_);
  return open_ids_.contains(id);
}

void McpServer::read_until_gone(int lifeline) {
  LineBuffer lines;
  while (!lines.ended()) {
    std::array<pollfd, 3> watched{
        {{STDIN_FILENO, POLLIN, 0}, {lifeline, POLLIN, 0}, {shutdown_.read_end.get(), POLLIN, 0}}};
    checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)), "wait for the client");
    if (watched[1].revents != 0 || watched[2].revents != 0) return;
    lines.fill(STDIN_FILENO);
    while (const std::optional<std::string> line = lines.take()) handle_line(without_keys(*line));
  }
}

void McpServer::handle_line(const std::string& line) {
  json message;
  try {
    message = parse_json(line);
  } catch (const InputError& error) {
    send(nullptr, "error", rpc_error(parse_error, error.what()));
    return;
  }
  const json& id = member(message, "id");
  const bool has_id = id.is_string() || id.is_number();
  const bool has_method = member(message, "method").is_string();
  if (has_method && has_id) {
    handle_request(message);
  } else if (has_method && !message.contains("id")) {
    if (message["method"] != "notifications/cancelled") return;
    const std::lock_guard lock(open_mutex_);
    open_ids_.erase(json_line(member(member(message, "params"), "requestId")));
  } else if (!message.contains("result") && !message.contains("error")) {
    send(has_id ? id : json(), "error",
         rpc_error(invalid_request, "a request is one object with a method and an id"));
  }
}

void McpServer::handle_request(const json& request) {
  const json& id = member(request, "id");
  const json& params = member(request, "params");
  const std::string method = text_member(request, "method");
  if (method == "initialize") {
    send(id, "result", greeting(params, instruction_));
    const json& client = member(params, "clientInfo");
    client_ = printable_line(text_member(client, "name") + " " + text_member(client, "version"),
                             quoted_name_bytes);
  } else if (method == "ping") {
    send(id, "result", json::object());
  } else if (method == "tools/list") {
    send(id, "result", tool_list(toolset_));
  } else if (method == "tools/call") {
    if (!std::exchange(called_, true)) clients_.push(client_);
    handle_call(id, params);
  } else {
    send(id, "error",
         rpc_error(method_not_found,
                   "there is no method " + printable_line(method, quoted_name_bytes)));
  }
}

// Wrong arguments are a result and not an error, so that the model sees them and can try again.
void McpServer::handle_call(const json& id, const json& params) {
  const std::string name = text_member(params, "name");
  if (name == "get_task") {
    send(id, "result", tool_result(instruction_, false));
    return;
  }
  if (name != "finish" && !from_name<Tool>(name)) {
    send(id, "error",
         rpc_error(invalid_params, "there is no tool " + printable_line(name, quoted_name_bytes)));
    return;
  }
  McpCall call{json_line(id), Stop{}};
  try {
    if (name != "finish")
      call.decision = action_from_call(name, member(params, "arguments"), toolset_);
  } catch (const InputError& error) {
    send(id, "result", tool_result(fmt::format("This call was not run: {}", error.what()), true));
    return;
  }
  const std::lock_guard lock(open_mutex_);
  open_ids_.insert(call.id);
  calls_.push(std::move(call));
}

void McpServer::send(const json& id, const char* key, json value) {
  const std::string line =
      json_line({{"jsonrpc", "2.0"}, {"id", id}, {key, std::move(value)}}) + "\n";
  const std::lock_guard lock(output_mutex_);
  try {
    write_all(STDOUT_FILENO, line);
  } catch (const HostError&) {
    return;  // The client has gone, and the episode must still be verified.
  }
}

}  // namespace reprise
