// One request to a model's server, advanced by its owner, who can so give up at any time.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "recorder/system/units.h"

namespace reprise {

inline constexpr uint64_t max_http_body_bytes = 128 * mib;

class Post {
 public:
  virtual ~Post() = default;

  // Waits for progress, for at most `limit`.
  virtual void advance(std::chrono::milliseconds limit) = 0;

  virtual bool ended() const = 0;
  virtual const std::string& failure() const = 0;  // why it ended without a whole answer, if it did
  virtual const std::string& body() const = 0;     // so far

  // These are 0 or empty while they are not known.
  virtual int status() const = 0;
  virtual std::string media_type() const = 0;
  virtual std::chrono::seconds retry_after() const = 0;
};

// Each header is "Name: value". The timeout starts anew with each piece of an event stream. The
// usual proxy variables apply.
std::unique_ptr<Post> start_post(const std::string& url, const std::vector<std::string>& headers,
                                 const std::string& body, std::chrono::seconds timeout);

}  // namespace reprise
