#include "harness/agents/model/event_stream.h"

#include <nlohmann/json.hpp>
#include <optional>
#include <ranges>
#include <utility>

#include "harness/agents/model/provider_errors.h"
#include "harness/host/json.h"
#include "recorder/codec/text.h"
#include "recorder/codec/typed_text.h"

namespace reprise {
namespace {

using nlohmann::json;

constexpr std::string_view done_marker = "[DONE]";

std::optional<std::string_view> data_of_line(std::string_view line) {
  constexpr std::string_view field = "data:";
  line = without_byte_order_mark(line);
  if (!line.starts_with(field)) return std::nullopt;
  return without_blanks(line.substr(field.size()));
}

StreamLine kind_of_chunk(const json& chunk) {
  const json& choices = chunk["choices"];
  if (choices.empty() && member(chunk, "usage").is_object()) return StreamLine::usage;
  StreamLine kind = StreamLine::opening;
  for (const json& choice : choices) {
    if (!text_member(choice, "finish_reason").empty()) return StreamLine::closing;
    if (choice.contains("text")) kind = StreamLine::content;
    for (const auto& [key, value] : member(choice, "delta").items()) {
      if (key != "role" && !value.empty() && value != "") kind = StreamLine::content;
    }
  }
  return kind;
}

}  // namespace

bool is_event_stream(std::string_view body) {
  body = without_blanks(without_byte_order_mark(body));
  return std::ranges::any_of(std::array{"data:", "event:", "id:", "retry:", ":"},
                             [body](const char* start) { return body.starts_with(start); });
}

std::vector<json> parse_events(std::string_view body) {
  std::vector<json> events;
  std::string partial;  // data that goes on in the next line
  const auto end_event = [&] {
    if (!partial.empty()) events.push_back(parse_json_or_null(std::exchange(partial, {})));
  };
  const std::string text = to_utf8(body);
  for (const auto piece : std::views::split(text, '\n')) {
    const std::string_view line(piece.begin(), piece.end());
    if (without_blanks(line).empty()) end_event();
    const std::optional<std::string_view> data = data_of_line(line);
    if (!data || data->empty() || data == done_marker) continue;
    json event = partial.empty() ? parse_json_or_null(*data) : json();
    if (event.is_null()) {
      partial += *data;
    } else {
      events.push_back(std::move(event));
    }
  }
  end_event();
  return events;
}

StreamLine kind_of_stream_line(std::string_view line) {
  if (without_blanks(line).empty() || line.starts_with(':')) return StreamLine::filler;
  const std::optional<std::string_view> data = data_of_line(line);
  if (!data) return StreamLine::field;
  if (data == done_marker) return StreamLine::last;
  const json event = parse_json_or_null(to_utf8(*data));
  if (error_in(event) != nullptr) return StreamLine::error;
  if (event.contains("choices")) return kind_of_chunk(event);
  const std::string type = text_member(event, "type");
  if (type == "message_stop" || type == "response.completed" || type == "response.incomplete") {
    return StreamLine::last;
  }
  if (type == "message_delta") return StreamLine::closing;
  const bool opens = type == "message_start" || type == "ping" || type == "response.created" ||
                     type == "response.queued" || type == "response.in_progress";
  return opens ? StreamLine::opening : StreamLine::content;
}

}  // namespace reprise
