#include "harness/perimeter/network/request_json.h"

#include <nlohmann/json.hpp>

#include "harness/host/json.h"
#include "recorder/codec/text.h"
#include "recorder/codec/typed_text.h"
#include "recorder/system/errors.h"

namespace reprise {

std::string request_line(const HttpExchange& exchange) {
  using Json = nlohmann::ordered_json;
  const HttpRequest& request = exchange.request;
  std::map<std::string, std::string> query;
  for (const auto& [name, value] : query_of(request.target)) query[name] = value;
  std::map<std::string, std::string> headers;
  for (const auto& [name, value] : request.headers) {
    std::string& joined = headers[lower_case(name)];
    joined += joined.empty() ? value : ", " + value;
  }
  Json object{{"number", exchange.number},
              {"step", exchange.step},
              {"started_ns", exchange.started.count},
              {"method", request.method},
              {"url", request.url()},
              {"host", request.host},
              {"path", path_of(request.target)},
              {"query", nlohmann::json(query)},
              {"headers", nlohmann::json(headers)},
              {"body_bytes", request.body_bytes}};
  set_bytes(object, "body", request.body);
  if (exchange.ending != ReplyEnding::open) {
    object["status"] = exchange.status != 0 ? Json(exchange.status) : nullptr;
    object["denied"] = exchange.source == ReplySource::denied;
  }
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

HttpReply parse_program_reply(std::string_view text) {
  const nlohmann::json object = parse_json(text);
  if (!object.is_object()) throw InputError("it must print one JSON object");
  HttpReply reply;
  for (const auto& [key, value] : object.items()) {
    if (key == "status" && value.is_number_integer() && value >= 200 && value <= 599) {
      reply.status = value;
    } else if (key == "headers" && value.is_object()) {
      for (const auto& [name, field] : value.items()) {
        reply.headers.push_back(
            {name, field.is_string() ? field.get<std::string>() : field.dump()});
        if (!is_sound_header(reply.headers.back())) throw InputError("a header is malformed");
      }
    } else if (key == "json") {
      reply.body = json_line(value);
    } else if (key == "body" && value.is_string()) {
      reply.body = value;
    } else if (const auto bytes = from_base64(text_member(object, key));
               key == "body_base64" && bytes) {
      reply.body = *bytes;
    } else {
      throw InputError("'" + key + "' is not a sound status, headers, json, body or body_base64");
    }
  }
  if (object.contains("json") && !header_value(reply.headers, "content-type")) {
    reply.headers.push_back({"Content-Type", "application/json"});
  }
  return reply;
}

}  // namespace reprise
