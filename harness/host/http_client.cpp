#include "harness/host/http_client.h"

#include "recorder/system/errors.h"

namespace reprise {
namespace {

void check_multi(CURLMcode code) {
  if (code != CURLM_OK) throw HostError(std::string("libcurl: ") + curl_multi_strerror(code));
}

CURLM* start_libcurl() {
  // Not in main, so that commands which send no request do not pay for it.
  static const CURLcode initialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURLM* multi = initialized == CURLE_OK ? curl_multi_init() : nullptr;
  if (multi == nullptr) throw HostError("cannot start libcurl");
  return multi;
}

}  // namespace

HttpClient::HttpClient() : multi_(start_libcurl(), curl_multi_cleanup) {}

void HttpClient::advance() {
  int count = 0;
  check_multi(curl_multi_perform(multi_.get(), &count));
  while (const CURLMsg* ended = curl_multi_info_read(multi_.get(), &count)) {
    void* transfer = nullptr;
    curl_easy_getinfo(ended->easy_handle, CURLINFO_PRIVATE, &transfer);
    static_cast<HttpTransfer*>(transfer)->on_end_(ended->data.result);
  }
}

bool HttpClient::wait(std::chrono::milliseconds limit) {
  int events = 0;
  check_multi(curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(limit.count()), &events));
  return events > 0;
}

HttpTransfer::HttpTransfer(HttpClient& client) : client_(client) {
  set(CURLOPT_PRIVATE, this);
  set(CURLOPT_NOSIGNAL, 1L);
}

HttpTransfer::~HttpTransfer() {
  curl_multi_remove_handle(client_.multi_.get(), easy_.get());
}

void HttpTransfer::add_header(const std::string& line) {
  headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
}

void HttpTransfer::start(std::function<void(CURLcode)> on_end) {
  on_end_ = std::move(on_end);
  set(CURLOPT_HTTPHEADER, headers_.get());
  check_multi(curl_multi_add_handle(client_.multi_.get(), easy_.get()));
}

void HttpTransfer::check(CURLcode code) {
  if (code != CURLE_OK) throw HostError(std::string("libcurl: ") + curl_easy_strerror(code));
}

}  // namespace reprise
