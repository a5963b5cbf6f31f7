// One HTTP request, advanced by its owner, who can so give up at any time.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "recorder/system/units.h"

namespace reprise {

inline constexpr uint64_t max_http_body_bytes = 128 * mib;

// It honours the usual proxy variables, and follows no redirect, which could carry a key elsewhere.
class HttpPost {
 public:
  // Each header is "Name: value".
  HttpPost(const std::string& url, const std::vector<std::string>& headers, const std::string& body,
           std::chrono::seconds timeout);
  ~HttpPost();

  // Waits for progress, for at most `limit`.
  void advance(std::chrono::milliseconds limit);

  bool ended() const;
  const std::string& failure() const;  // why it ended without a whole answer, or else empty
  const std::string& body() const;     // so far

  // These are 0 or empty while they are not known.
  int status() const;
  std::string media_type() const;
  std::chrono::seconds retry_after() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace reprise
