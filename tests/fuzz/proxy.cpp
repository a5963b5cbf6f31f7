// What a client in the guest sends to a proxy that has one simulated API, and no way out. The kind
// is how many bytes each report carries.

#include "harness/perimeter/network/proxy.h"

#include <nlohmann/json.hpp>
#include <sstream>

#include "harness/perimeter/network/delivery.h"
#include "harness/perimeter/network/router.h"
#include "recorder/codec/message.h"
#include "recorder/trace/sink.h"
#include "tests/fuzz/target.h"

namespace reprise {
namespace {

Api sample_api() {
  return {.host = "api.test",
          .routes = {{.method = "GET",
                      .path = "/items/*",
                      .query = {{"page", "2"}},
                      .reply = {.body = "[]"}},
                     {.path = "/", .request_headers = {{"Accept", "text/plain"}}}},
          .rate_limit = {{.requests = 3, .window = {1}}}};
}

std::string report_of(std::string_view bytes, bool first, bool last) {
  return write_message<wire::Report>([&](wire::Report::Builder out) {
    auto flow = out.initProgress().initFlows(1)[0];
    flow.setConnection(1);
    flow.setOpened(first);
    flow.setBytes(as_data(bytes));
    flow.setEnded(last);
    flow.setDrained(true);
  });
}

}  // namespace

void fuzz(uint8_t kind, const std::string& bytes) {
  const EpisodeHeader header;
  const Caller caller;
  DiscardingSink trace(1);
  Proxy proxy(header, {.apis = {sample_api()}}, trace, caller);
  const size_t piece_bytes = kind + 1U;
  try {
    for (size_t at = 0; at < bytes.size() + 2 * piece_bytes; at += piece_bytes) {
      const std::string piece = bytes.substr(std::min(at, bytes.size()), piece_bytes);
      proxy.receive(report_of(piece, at == 0, at >= bytes.size() + piece_bytes));
      proxy.take_deliveries();
    }
    proxy.end_step();
  } catch (const std::runtime_error& error) {
    throw std::logic_error(std::string("a client has ended the episode: ") + error.what());
  }
  std::istringstream lines(proxy.requests_for_verifier().value());
  for (std::string line; std::getline(lines, line);) {
    require(nlohmann::json::accept(line), "the verifier gets JSON Lines");
  }
}

}  // namespace reprise
