#include "replay/export/arazzo.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "harness/perimeter/network/http_text.h"
#include "recorder/codec/text.h"
#include "recorder/codec/typed_text.h"
#include "recorder/system/errors.h"
#include "recorder/trace/http_codec.h"

namespace reprise {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array openapi_methods{"get",     "put",  "post",  "delete",
                                     "options", "head", "patch", "trace"};

void add_once(Json& list, const Json& item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
}

// Braces would make a template of it.
std::string literal_path(std::string_view target) {
  std::string path;
  for (const char byte : to_utf8(path_of(target)))
    path += byte == '{' ? "%7B" : byte == '}' ? "%7D" : std::string(1, byte);
  return path;
}

// A name may stand once in each place. What the client and the connection add is left out.
std::map<std::pair<std::string, std::string>, std::string> parameters_of(
    const HttpRequest& request) {
  HttpHeaders headers = request.headers;
  remove_connection_headers(headers);
  remove_headers(headers, {"host", "user-agent", "accept", "accept-encoding", "content-type",
                           "content-length", "expect"});
  std::map<std::pair<std::string, std::string>, std::string> parameters;
  for (const auto& [name, value] : query_of(request.target))
    parameters[{"query", to_utf8(name)}] = value;
  for (const auto& [name, value] : headers) parameters[{"header", lower_case(name)}] = value;
  return parameters;
}

class Workflow {
 public:
  void add(const HttpExchange& exchange) {
    const HttpRequest& request = exchange.request;
    const std::string method = lower_case(request.method);
    if (exchange.source == ReplySource::denied || exchange.status == 0 ||
        !request.target.starts_with('/') || std::ranges::count(openapi_methods, method) == 0) {
      return;
    }
    const std::string server = (request.secure ? "https://" : "http://") + request.authority();
    Json& operation = paths_[literal_path(request.target)][method];
    if (operation.is_null()) {
      operation = {{"operationId", fmt::format("{}{}", method, ++operations_)},
                   {"summary", request.method + " " + literal_path(request.target)}};
    }
    add_once(operation["servers"], {{"url", server}});
    add_once(servers_, {{"url", server}});
    operation["responses"][std::to_string(exchange.status)] = {
        {"description", "As it was recorded."}};

    Json step{{"stepId", fmt::format("request{}", exchange.number)},
              {"description", fmt::format("Sent to {} in step {}.", server, exchange.step)},
              {"operationId", operation["operationId"]}};
    for (const auto& [key, value] : parameters_of(request)) {
      const auto& [place, name] = key;
      add_once(operation["parameters"],
               {{"name", name}, {"in", place}, {"schema", {{"type", "string"}}}});
      step["parameters"].push_back({{"name", name}, {"in", place}, {"value", value}});
    }
    if (!request.body.empty()) add_body(request, operation, step);
    step["successCriteria"].push_back(
        {{"condition", fmt::format("$statusCode == {}", exchange.status)}});
    steps_.push_back(std::move(step));
  }

  bool empty() const { return steps_.empty(); }

  Json openapi(const Json& info) const {
    return {{"openapi", "3.1.0"},
            {"info", info},
            {"servers", servers_},
            {"security", Json::array()},
            {"paths", paths_}};
  }

  Json arazzo(const Json& info, const std::string& description_url) const {
    const Json source{{"name", "recorded"}, {"url", description_url}, {"type", "openapi"}};
    const Json workflow{{"workflowId", "episode"},
                        {"summary", "The episode's requests, in their order."},
                        {"steps", steps_}};
    return {{"arazzo", "1.0.1"},
            {"info", info},
            {"sourceDescriptions", Json::array({source})},
            {"workflows", Json::array({workflow})}};
  }

 private:
  // As a string, so that nothing in it, such as $ref, means anything to a reader of the workflow.
  static void add_body(const HttpRequest& request, Json& operation, Json& step) {
    const std::string type =
        to_utf8(header_value(request.headers, "content-type").value_or("application/octet-stream"));
    operation["requestBody"]["content"][type] = Json::object();
    step["requestBody"] = {{"contentType", type}, {"payload", request.body}};
  }

  Json paths_;
  Json servers_;
  Json steps_;
  size_t operations_ = 0;
};

std::string pretty(const Json& value) {
  return value.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace

void export_arazzo(const TraceReader& trace, const OutputDestination& destination) {
  if (!destination.path) throw InputError("--format arazzo writes two files, and so needs -o");
  Workflow workflow;
  for (const HttpExchange& exchange : read_http_exchanges(trace)) workflow.add(exchange);
  if (workflow.empty())
    throw InputError(trace.path().string() + " has no request that was answered");

  const auto description =
      std::filesystem::path(*destination.path).replace_extension("openapi.json");
  const Json info{{"title", "Requests of " + trace.path().filename().string()},
                  {"version", trace.chain().hex().substr(0, 12)}};
  OutputFile first(destination);
  OutputFile second({description, destination.force});
  first.write(pretty(workflow.arazzo(info, "./" + description.filename().string())));
  second.write(pretty(workflow.openapi(info)));
  first.flush();
  second.finish();
  first.finish();
}

}  // namespace reprise
