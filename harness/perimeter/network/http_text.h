// The text of HTTP/1.1: headers, queries, and replies.
#pragma once

#include <string>
#include <string_view>

#include "recorder/model/http_exchange.h"

namespace reprise {

// The values of all headers of this name, which is in lower case, joined by commas.
std::optional<std::string> header_value(const HttpHeaders& headers, std::string_view name);

// Removes them. A proxy does not pass on what concerns only one connection.
void remove_headers(HttpHeaders& headers, std::initializer_list<std::string_view> names);
void remove_connection_headers(HttpHeaders& headers);

// Whether it can stand in a message without changing what else is there.
bool is_sound_header(const HttpHeader& header);

// The two parts of a target. The query's names and values are decoded, and the path is not.
std::string_view path_of(std::string_view target);
HttpHeaders query_of(std::string_view target);

// Without a phrase, the status has its usual one.
std::string reply_head(unsigned status, const HttpHeaders& headers, std::string_view phrase = {});

bool reply_has_body(std::string_view method, unsigned status);

struct HttpReply {
  unsigned status = 200;
  std::string phrase;
  HttpHeaders headers;
  std::string body;

  // As it is sent in answer to this method.
  std::string bytes(std::string_view method) const;
};

// The proxy's own word. The reason is in the phrase too, since that is all that many clients show.
HttpReply proxy_reply(unsigned status, std::string_view reason);

std::string percent_decoded(const std::string& text);

}  // namespace reprise
