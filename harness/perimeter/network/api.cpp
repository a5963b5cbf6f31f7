#include "harness/perimeter/network/api.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstring>

#include "harness/perimeter/network/request_json.h"
#include "recorder/codec/text.h"
#include "recorder/codec/typed_text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

bool matches(const ApiRoute& route, const HttpRequest& request) {
  const HttpHeaders query = query_of(request.target);
  const auto in_query = [&](const HttpHeader& pair) { return std::ranges::count(query, pair) > 0; };
  const auto in_headers = [&](const HttpHeader& header) {
    return header_value(request.headers, lower_case(header.name)) == header.value;
  };
  return (route.method.empty() || route.method == request.method ||
          (route.method == "GET" && request.method == "HEAD")) &&
         ::fnmatch(route.path.c_str(), std::string(path_of(request.target)).c_str(), 0) == 0 &&
         std::ranges::all_of(route.query, in_query) &&
         std::ranges::all_of(route.request_headers, in_headers);
}

// `message` needs no escape.
HttpReply error_reply(unsigned status, std::string_view message) {
  return {.status = status,
          .headers = {{"Content-Type", "application/json"}},
          .body = fmt::format("{{\"error\": \"{}\"}}\n", message)};
}

}  // namespace

std::unique_ptr<Responder> SimulatedApi::answer(const HttpExchange& exchange) {
  const HttpRequest& request = exchange.request;
  const auto route =
      std::ranges::find_if(api_.routes, [&](const ApiRoute& one) { return matches(one, request); });
  const GuestNs latency = route != api_.routes.end() ? route->latency : api_.latency;

  Piece whole{.then = Piece::Then::done};
  HttpReply reply;
  if (auto refusal = over_limit(exchange.started)) {
    reply = std::move(*refusal);
  } else if (draws_error()) {
    if (!api_.error_status) return respond_with({.then = Piece::Then::reset}, latency);
    reply = error_reply(*api_.error_status, "the request failed; try again");
  } else if (request.body_bytes > kept_request_bytes) {
    reply = error_reply(413, "the body is too large");
  } else if (route != api_.routes.end()) {
    reply = route->reply;
  } else {
    reply =
        api_.program.empty() ? error_reply(404, "not found") : ask_program(exchange, whole.error);
  }
  if (api_.rate_limit) {
    const uint64_t limit = api_.rate_limit->requests;
    reply.headers.push_back({"X-RateLimit-Limit", fmt::to_string(limit)});
    reply.headers.push_back({"X-RateLimit-Remaining", fmt::to_string(limit - requests_in_window_)});
  }
  whole.bytes = reply.bytes(request.method);
  return respond_with(std::move(whole), latency);
}

// A window opens with the first request after the last one closed.
std::optional<HttpReply> SimulatedApi::over_limit(GuestNs now) {
  if (!api_.rate_limit) return std::nullopt;
  // A rollback sets the clock back.
  window_ends_ = std::min(window_ends_, now + api_.rate_limit->window);
  if (now >= window_ends_) {
    window_ends_ = now + api_.rate_limit->window;
    requests_in_window_ = 0;
  }
  if (requests_in_window_ < api_.rate_limit->requests) {
    ++requests_in_window_;
    return std::nullopt;
  }
  HttpReply reply = error_reply(429, "too many requests");
  reply.headers.push_back(
      {"Retry-After", fmt::format("{:.0f}", std::ceil((window_ends_ - now).seconds()))});
  return reply;
}

bool SimulatedApi::draws_error() {
  uint32_t draw = 0;
  const Sha256 hash = Sha256::of(fmt::format("reprise api {} {} {}", seed_, api_.host, ++draws_));
  std::memcpy(&draw, hash.bytes.data(), sizeof draw);
  return draw < api_.error_rate * 0x1p32;
}

// A failure is a 500 and not the harness's error, since the agent's request may have caused it.
HttpReply SimulatedApi::ask_program(const HttpExchange& exchange, std::string& error) const {
  constexpr size_t quoted_bytes = 500;
  const StepResult result = run_program_(api_.program, request_line(exchange));
  const std::string& complaint = result.err.kept;
  try {
    if (result.ending == Ending::timed_out) throw InputError("it timed out");
    if (result.exit_code != 0) {
      throw InputError(fmt::format(
          "it exited with status {}: {}", result.exit_code,
          complaint.substr(complaint.size() - std::min(complaint.size(), quoted_bytes))));
    }
    if (result.out.size_bytes > kept_output_bytes) throw InputError("it printed more than 1 MiB");
    return parse_program_reply(result.out.kept);
  } catch (const InputError& failure) {
    error = fmt::format("the program of {} failed: {}", api_.host, printable_line(failure.what()));
    return error_reply(500, "internal error");
  }
}

}  // namespace reprise
