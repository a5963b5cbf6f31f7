#include "harness/agents/model/http_post.h"

#include <array>

#include "harness/host/http_client.h"
#include "harness/host/version.h"

namespace reprise {
namespace {

class HttpPost final : public Post {
 public:
  HttpPost(const std::string& url, const std::vector<std::string>& headers, const std::string& body,
           std::chrono::seconds timeout)
      : timeout_(timeout) {
    for (const std::string& header : headers) http_.add_header(header);
    http_.add_header("Expect:");  // else a large request waits a second for a "100 Continue"
    http_.set(CURLOPT_URL, url.c_str());
    http_.set(CURLOPT_USERAGENT, ("reprise/" + std::string(reprise_version())).c_str());
    http_.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    http_.set(CURLOPT_COPYPOSTFIELDS, body.data());
    http_.set(CURLOPT_WRITEFUNCTION, keep);
    http_.set(CURLOPT_WRITEDATA, &body_);
    http_.set(CURLOPT_ERRORBUFFER, detail_.data());
    http_.set(CURLOPT_CONNECTTIMEOUT, connect_timeout_seconds);
    http_.set(CURLOPT_TCP_KEEPALIVE, 1L);
    http_.start([this](CURLcode result) { end(result); });
  }

  void advance(std::chrono::milliseconds limit) override {
    const size_t bytes_before = body_.size();
    client_.wait(limit);
    client_.advance();
    if (ended_) return;
    const auto now = std::chrono::steady_clock::now();
    if (body_.size() > bytes_before && media_type() == "text/event-stream") waiting_since_ = now;
    ended_ = now - waiting_since_ >= timeout_;
    if (ended_) failure_ = "timed out after " + std::to_string(timeout_.count()) + " s";
  }

  bool ended() const override { return ended_; }
  const std::string& failure() const override { return failure_; }
  const std::string& body() const override { return body_; }
  int status() const override { return static_cast<int>(http_.get<long>(CURLINFO_RESPONSE_CODE)); }

  std::string media_type() const override {
    const char* header = http_.get<const char*>(CURLINFO_CONTENT_TYPE);
    const std::string type = header != nullptr ? header : "";
    return type.substr(0, type.find_first_of("; "));
  }

  std::chrono::seconds retry_after() const override {
    return std::chrono::seconds(http_.get<curl_off_t>(CURLINFO_RETRY_AFTER));
  }

 private:
  static constexpr long connect_timeout_seconds = 30;

  static size_t keep(char* bytes, size_t /*one*/, size_t count, void* target) {
    auto& body = *static_cast<std::string*>(target);
    if (body.size() + count > max_http_body_bytes) return 0;
    body.append(bytes, count);
    return count;
  }

  void end(CURLcode result) {
    ended_ = true;
    if (result == CURLE_WRITE_ERROR) {
      failure_ = "the answer is longer than " + std::to_string(max_http_body_bytes) + " bytes";
    } else if (result != CURLE_OK) {
      failure_ = detail_[0] != '\0' ? detail_.data() : curl_easy_strerror(result);
    }
  }

  std::chrono::seconds timeout_;
  std::chrono::steady_clock::time_point waiting_since_ = std::chrono::steady_clock::now();
  std::string body_;
  std::string failure_;
  bool ended_ = false;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  HttpClient client_;
  HttpTransfer http_{client_};
};

}  // namespace

std::unique_ptr<Post> start_post(const std::string& url, const std::vector<std::string>& headers,
                                 const std::string& body, std::chrono::seconds timeout) {
  return std::make_unique<HttpPost>(url, headers, body, timeout);
}

}  // namespace reprise
