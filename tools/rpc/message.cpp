#include "tools/rpc/message.h"

#include <fmt/format.h>

#include "harness/host/api_keys.h"
#include "harness/host/json.h"
#include "recorder/codec/text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

constexpr std::string_view notification_start = R"({"jsonrpc":"2.0","method":)";

std::string rpc_text(const nlohmann::ordered_json& value) {
  return value.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

nlohmann::json parse_rpc_message(std::string_view line) {
  try {
    return parse_json(line);
  } catch (const InputError& error) {
    throw RpcError(RpcCode::parse_error, error.what());
  }
}

void check_envelope(const nlohmann::json& message, bool has_valid_id) {
  const auto require = [](bool holds, const char* complaint) {
    if (!holds) throw RpcError(RpcCode::invalid_request, complaint);
  };
  require(!message.is_array(), "batches are not served: send each request on a line of its own");
  require(message.is_object(), "a request must be an object");
  require(has_valid_id || !message.contains("id"), R"("id" must be a string or a number)");
  require(member(message, "jsonrpc") == "2.0", R"("jsonrpc" must be "2.0")");
  require(member(message, "method").is_string(), R"("method" must be a string)");
}

nlohmann::json named_params(nlohmann::json params) {
  if (params.empty()) return nlohmann::json::object();
  if (!params.is_object()) throw InputError(R"("params" must be an object)");
  return params;
}

}  // namespace

RpcError duplicate_id_error(const RpcId& id) {
  return {RpcCode::invalid_request,
          "a request with this id is still open: " + quoted_name(id),
          {{"id", parse_json(id)}}};
}

std::string quoted_name(std::string_view name) {
  constexpr size_t max_bytes = 100;
  return "'" + printable_line(name, max_bytes) + "'";
}

std::string result_line(const RpcId& id, const nlohmann::ordered_json& result) {
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{}}}{})", id, rpc_text(result), '\n');
}

std::string error_line(const RpcId& id, const RpcError& error) {
  nlohmann::ordered_json object{{"code", static_cast<int>(error.code())},
                                {"message", error.what()}};
  if (!error.data().is_null()) object["data"] = error.data();
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"error":{}}}{})", id, rpc_text(object), '\n');
}

std::string notification_line(std::string_view method, const nlohmann::ordered_json& params) {
  return fmt::format(R"({}"{}","params":{}}}{})", notification_start, method, rpc_text(params),
                     '\n');
}

bool is_notification_line(std::string_view line) {
  return line.starts_with(notification_start);
}

void RpcReader::read(int descriptor) {
  try {
    lines_.fill(descriptor);
  } catch (const InputError& error) {
    send_(error_line(no_rpc_id, {RpcCode::limit, error.what()}));
  }
  while (std::optional<std::string> line = lines_.take()) {
    handle_line(without_keys(std::move(*line)));
  }
}

void RpcReader::handle_line(std::string line) {
  RpcId id = no_rpc_id;
  try {
    nlohmann::json message = parse_rpc_message(line);
    const bool is_answer = message.contains("result") || message.contains("error");
    if (is_answer && !message.contains("method")) return;

    const nlohmann::json& given_id = member(message, "id");
    const bool has_id = given_id.is_string() || given_id.is_number();
    if (has_id) id = json_line(given_id);
    check_envelope(message, has_id);
    if (!has_id) id.clear();
    handle_({id, text_member(message, "method"), named_params(std::move(message["params"])),
             std::move(line)});
  } catch (const RpcError& error) {
    if (!id.empty()) send_(error_line(id, error));
  } catch (const InputError& error) {
    if (!id.empty()) send_(error_line(id, {RpcCode::bad_input, error.what()}));
  }
}

}  // namespace reprise
