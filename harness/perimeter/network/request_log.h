// An episode's requests: in its trace, and for the verifier.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "harness/host/caller.h"
#include "recorder/model/http_exchange.h"

namespace reprise {

class TraceSink;

class RequestLog {
 public:
  RequestLog(TraceSink& trace, const Caller& caller) : trace_(trace), caller_(caller) {}

  // Those that the trace has already, since it goes on from another.
  void recall(std::vector<HttpExchange> earlier);

  // The entry stays where it is. Null once the episode's limit is reached.
  HttpExchange* open(const HttpRequest& request, const Openers& openers, GuestNs now);
  void close(HttpExchange& exchange, ReplyEnding ending, GuestNs now);

  // Before a step ends, so that a trace that ends there has every request.
  void record_open(GuestNs now);

  const std::deque<HttpExchange>& exchanges() const { return exchanges_; }

  // A sentence for an agent whose later steps are undone, or empty.
  std::string sent_after(uint32_t step) const;

  // A sentence on the first request of this step that failed and was the verifier's own, or empty.
  using IsVerifiers = std::function<bool(const HttpRequest&, const Openers&)>;
  std::string failed_download(uint32_t step, const IsVerifiers& is_verifiers) const;

 private:
  void tell(const std::string& rule, const std::string& message);

  TraceSink& trace_;
  const Caller& caller_;
  std::deque<HttpExchange> exchanges_;
  std::map<uint32_t, HttpExchange*> open_;
  std::map<uint32_t, Openers> openers_;  // by exchange, unless they are empty
  uint64_t kept_bytes_ = 0;
  std::set<std::string> told_;
};

}  // namespace reprise
