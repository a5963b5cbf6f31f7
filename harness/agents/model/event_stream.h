// Server-sent events, as the model APIs use them: each event's data is a JSON object.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string_view>
#include <vector>

namespace reprise {

// A trace holds no headers, so the body has to tell.
bool is_event_stream(std::string_view body);

// Each event's data, which is null if it does not parse. The marker "[DONE]" is left out.
std::vector<nlohmann::json> parse_events(std::string_view body);

enum class StreamLine : uint8_t {
  filler,   // a blank line or a comment
  field,    // such as an event's name, which its data follows
  opening,  // data that comes before the reply, and holds none of it
  content,
  closing,  // the reason why the reply ends
  usage,    // a chunk of Chat Completions that holds nothing but token counts
  last,
  error,
};

StreamLine kind_of_stream_line(std::string_view line);

}  // namespace reprise
