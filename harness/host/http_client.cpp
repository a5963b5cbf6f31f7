#include "harness/host/http_client.h"

#include <curl/curl.h>

#include <array>

#include "harness/host/version.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

constexpr long connect_timeout_seconds = 30;

size_t keep(char* bytes, size_t /*one*/, size_t count, void* target) {
  auto& body = *static_cast<std::string*>(target);
  if (body.size() + count > max_http_body_bytes) return 0;
  body.append(bytes, count);
  return count;
}

}  // namespace

struct HttpPost::State {
  std::string body;
  std::string failure;
  bool ended = false;
  std::chrono::seconds timeout{};
  std::chrono::steady_clock::time_point waiting_since = std::chrono::steady_clock::now();
  std::array<char, CURL_ERROR_SIZE> detail{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{nullptr, curl_slist_free_all};
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi{curl_multi_init(), curl_multi_cleanup};
  std::unique_ptr<CURL, void (*)(CURL*)> easy{curl_easy_init(), curl_easy_cleanup};

  template <typename Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(easy.get(), option, value);
    if (code != CURLE_OK) throw HostError(std::string("libcurl: ") + curl_easy_strerror(code));
  }

  template <typename Value>
  Value get(CURLINFO what) const {
    Value value{};
    curl_easy_getinfo(easy.get(), what, &value);
    return value;
  }

  void add_header(const std::string& header) {
    headers.reset(curl_slist_append(headers.release(), header.c_str()));
  }
};

HttpPost::HttpPost(const std::string& url, const std::vector<std::string>& headers,
                   const std::string& body, std::chrono::seconds timeout) {
  // Not in main, so that commands which call no model do not pay for it.
  static const CURLcode initialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (initialized != CURLE_OK) throw HostError("cannot start libcurl");

  state_ = std::make_unique<State>();
  State& state = *state_;
  state.timeout = timeout;
  for (const std::string& header : headers) state.add_header(header);
  state.add_header("Expect:");  // else a large request waits a second for a "100 Continue"
  state.set(CURLOPT_URL, url.c_str());
  state.set(CURLOPT_HTTPHEADER, state.headers.get());
  state.set(CURLOPT_USERAGENT, ("reprise/" + std::string(reprise_version())).c_str());
  state.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  state.set(CURLOPT_COPYPOSTFIELDS, body.data());
  state.set(CURLOPT_WRITEFUNCTION, keep);
  state.set(CURLOPT_WRITEDATA, &state.body);
  state.set(CURLOPT_ERRORBUFFER, state.detail.data());
  state.set(CURLOPT_CONNECTTIMEOUT, connect_timeout_seconds);
  state.set(CURLOPT_TCP_KEEPALIVE, 1L);
  state.set(CURLOPT_NOSIGNAL, 1L);
  if (curl_multi_add_handle(state.multi.get(), state.easy.get()) != CURLM_OK) {
    throw HostError("cannot start a request");
  }
}

HttpPost::~HttpPost() {
  curl_multi_remove_handle(state_->multi.get(), state_->easy.get());
}

void HttpPost::advance(std::chrono::milliseconds limit) {
  State& state = *state_;
  const size_t bytes_before = state.body.size();
  int count = 0;
  CURLMcode code =
      curl_multi_poll(state.multi.get(), nullptr, 0, static_cast<int>(limit.count()), nullptr);
  if (code == CURLM_OK) code = curl_multi_perform(state.multi.get(), &count);
  if (code != CURLM_OK) throw HostError(std::string("libcurl: ") + curl_multi_strerror(code));

  const CURLMsg* done = curl_multi_info_read(state.multi.get(), &count);
  if (done == nullptr) {
    const auto now = std::chrono::steady_clock::now();
    if (state.body.size() > bytes_before && media_type() == "text/event-stream") {
      state.waiting_since = now;
    }
    state.ended = now - state.waiting_since >= state.timeout;
    if (state.ended) {
      state.failure = "timed out after " + std::to_string(state.timeout.count()) + " s";
    }
    return;
  }
  state.ended = true;
  if (done->data.result == CURLE_WRITE_ERROR) {
    state.failure = "the answer is longer than " + std::to_string(max_http_body_bytes) + " bytes";
  } else if (done->data.result != CURLE_OK) {
    state.failure =
        state.detail[0] != '\0' ? state.detail.data() : curl_easy_strerror(done->data.result);
  }
}

bool HttpPost::ended() const {
  return state_->ended;
}

const std::string& HttpPost::failure() const {
  return state_->failure;
}

const std::string& HttpPost::body() const {
  return state_->body;
}

int HttpPost::status() const {
  return static_cast<int>(state_->get<long>(CURLINFO_RESPONSE_CODE));
}

std::string HttpPost::media_type() const {
  const char* header = state_->get<const char*>(CURLINFO_CONTENT_TYPE);
  const std::string type = header != nullptr ? header : "";
  return type.substr(0, type.find_first_of("; "));
}

std::chrono::seconds HttpPost::retry_after() const {
  return std::chrono::seconds(state_->get<curl_off_t>(CURLINFO_RETRY_AFTER));
}

}  // namespace reprise
