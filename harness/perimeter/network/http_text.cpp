#include "harness/perimeter/network/http_text.h"

#include <curl/curl.h>

#include <fmt/format.h>
#include <http_parser.h>
#include <memory>

#include <algorithm>
#include <charconv>

#include "recorder/codec/text.h"
#include "recorder/codec/typed_text.h"

namespace reprise {
namespace {

// Removes and returns all up to the separator, which is dropped.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

std::string form_decoded(std::string_view text) {
  std::string decoded;
  for (; !text.empty(); text.remove_prefix(1)) {
    uint8_t byte = 0;
    if (text.size() >= 3 && text[0] == '%' &&
        std::from_chars(text.begin() + 1, text.begin() + 3, byte, 16).ptr == text.begin() + 3) {
      decoded += static_cast<char>(byte);
      text.remove_prefix(2);
    } else {
      decoded += text[0] == '+' ? ' ' : text[0];
    }
  }
  return decoded;
}

}  // namespace

std::optional<std::string> header_value(const HttpHeaders& headers, std::string_view name) {
  std::optional<std::string> joined;
  for (const HttpHeader& header : headers) {
    if (lower_case(header.name) != name) continue;
    joined = joined ? *joined + ", " + header.value : header.value;
  }
  return joined;
}

void remove_headers(HttpHeaders& headers, std::initializer_list<std::string_view> names) {
  std::erase_if(headers, [&](const HttpHeader& header) {
    return std::ranges::find(names, lower_case(header.name)) != names.end();
  });
}

void remove_connection_headers(HttpHeaders& headers) {
  remove_headers(headers, {"connection", "keep-alive", "proxy-connection", "proxy-authorization",
                           "proxy-authenticate", "te", "trailer", "transfer-encoding", "upgrade",
                           "http2-settings", "alt-svc"});
}

bool is_sound_header(const HttpHeader& header) {
  const auto in_token = [](uint8_t byte) {
    return std::isalnum(byte) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(static_cast<char>(byte)) != std::string::npos;
  };
  const auto in_value = [](uint8_t byte) { return byte == '\t' || std::iscntrl(byte) == 0; };
  return !header.name.empty() && std::ranges::all_of(header.name, in_token) &&
         std::ranges::all_of(header.value, in_value);
}

std::string_view path_of(std::string_view target) {
  return take_until(target, '?');
}

HttpHeaders query_of(std::string_view target) {
  HttpHeaders pairs;
  for (take_until(target, '?'); !target.empty();) {
    std::string_view pair = take_until(target, '&');
    const std::string_view name = take_until(pair, '=');
    if (!name.empty()) pairs.push_back({form_decoded(name), form_decoded(pair)});
  }
  return pairs;
}

std::string reply_head(unsigned status, const HttpHeaders& headers, std::string_view phrase) {
  std::string head =
      fmt::format("HTTP/1.1 {} {}\r\n", status,
                  phrase.empty() ? http_status_str(static_cast<http_status>(status)) : phrase);
  for (const auto& [name, value] : headers) head += fmt::format("{}: {}\r\n", name, value);
  return head + "\r\n";
}

bool reply_has_body(std::string_view method, unsigned status) {
  return method != "HEAD" && status != HTTP_STATUS_NO_CONTENT && status != HTTP_STATUS_NOT_MODIFIED;
}

std::string HttpReply::bytes(std::string_view method) const {
  HttpHeaders all = headers;
  remove_connection_headers(all);
  remove_headers(all, {"content-length"});
  if (reply_has_body("GET", status)) all.push_back({"Content-Length", fmt::to_string(body.size())});
  return reply_head(status, all, phrase) + (reply_has_body(method, status) ? body : "");
}

HttpReply proxy_reply(unsigned status, std::string_view reason) {
  constexpr size_t max_reason_bytes = 1000;
  const std::string line = "Reprise's proxy: " + printable_line(reason, max_reason_bytes);
  return {.status = status,
          .phrase = line,
          .headers = {{"Content-Type", "text/plain; charset=utf-8"}},
          .body = line + "\n"};
}

std::string percent_decoded(const std::string& text) {
  int size_bytes = 0;
  const std::unique_ptr<char, void (*)(void*)> decoded(
      ::curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size_bytes),
      ::curl_free);
  if (!decoded) throw std::bad_alloc();
  return {decoded.get(), static_cast<size_t>(size_bytes)};
}

}  // namespace reprise
