#include "harness/scenario/api_files.h"

#include <sys/stat.h>

#include <algorithm>

#include "harness/host/toml_table.h"
#include "harness/perimeter/network/host_pattern.h"
#include "recorder/codec/typed_text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

unsigned read_status(const TomlTable& table, unsigned otherwise) {
  return static_cast<unsigned>(table.number_in("status", 200, 599, otherwise));
}

GuestNs read_latency(const TomlTable& table, GuestNs otherwise) {
  return GuestNs::from_seconds(
      table.number_in("latency_sec", 0, max_guest_seconds, otherwise.seconds()));
}

HttpHeaders read_pairs(const TomlTable& table) {
  HttpHeaders pairs;
  for (const std::string& key : table.keys()) {
    pairs.push_back({key, table.text_or_number(key).value_or("")});
  }
  return pairs;
}

HttpHeaders read_headers(const TomlTable& table) {
  HttpHeaders headers = read_pairs(table);
  for (const HttpHeader& header : headers) {
    if (!is_sound_header(header)) table.refuse(header.name, "cannot be a header");
  }
  return headers;
}

std::string read_body(const TomlTable& route, const std::vector<GuestFile>& files) {
  if (route.has("body") + route.has("json") + route.has("file") > 1) {
    route.refuse(route.has("file") ? "file" : "json", "only one of body, json and file may be set");
  }
  const std::optional<std::string> name = route.text("file");
  if (!name) return route.text("json").value_or(route.text("body").value_or(""));
  const std::string path = (fs::path(api_folder) / *name).lexically_normal();
  const auto file = std::ranges::find(files, path, &GuestFile::path);
  if (file == files.end() || !S_ISREG(file->mode)) route.refuse("file", "is not a file in apis/");
  return file->content;
}

ApiRoute read_route(const TomlTable& table, GuestNs latency, const std::vector<GuestFile>& files) {
  table.with_only({"method", "path", "query", "request_headers", "status", "headers", "body",
                   "json", "file", "latency_sec"});
  ApiRoute route{.method = table.text("method").value_or(""),
                 .path = table.text("path").value_or(""),
                 .query = read_pairs(table.table("query")),
                 .request_headers = read_headers(table.table("request_headers")),
                 .reply = {.status = read_status(table, 200),
                           .headers = read_headers(table.table("headers")),
                           .body = read_body(table, files)},
                 .latency = read_latency(table, latency)};
  std::ranges::transform(route.method, route.method.begin(),
                         [](uint8_t letter) { return std::toupper(letter); });
  if (!route.path.starts_with('/') || route.path.find('?') != std::string::npos) {
    table.refuse("path", "must start with /, and have no query: that has a key of its own");
  }
  if ((table.has("json") || table.text("file").value_or("").ends_with(".json")) &&
      !header_value(route.reply.headers, "content-type")) {
    route.reply.headers.push_back({"Content-Type", "application/json"});
  }
  return route;
}

Api read_api(const TomlTable& root, std::string host, const std::vector<GuestFile>& files) {
  root.with_only({"routes", "program", "latency_sec", "rate_limit", "errors"});
  Api api{.host = std::move(host),
          .program = root.text("program").value_or(""),
          .latency = read_latency(root, {})};
  for (const TomlTable& route : root.tables("routes")) {
    api.routes.push_back(read_route(route, api.latency, files));
  }
  if (api.routes.empty() && api.program.empty()) root.refuse("routes", "or a program is needed");

  if (root.has("rate_limit")) {
    const TomlTable limit = root.table("rate_limit");
    limit.with_only({"requests", "window_sec"});
    api.rate_limit = {
        static_cast<uint64_t>(limit.number_in("requests", 1, UINT32_MAX)),
        GuestNs::from_seconds(limit.number_in("window_sec", 0.001, max_guest_seconds))};
  }
  if (root.has("errors")) {
    const TomlTable errors = root.table("errors");
    api.error_rate = errors.with_only({"rate", "status", "reset"}).number_in("rate", 0, 1);
    if (!errors.boolean("reset").value_or(false)) api.error_status = read_status(errors, 503);
  }
  return api;
}

}  // namespace

std::vector<Api> read_apis(const std::vector<GuestFile>& files, const std::string& shown_folder) {
  std::vector<Api> apis;
  for (const GuestFile& file : files) {
    const fs::path path = file.path;
    if (path.parent_path() != api_folder || lower_case(path.extension().string()) != ".toml" ||
        path.filename().string().starts_with('.')) {
      continue;
    }
    const std::string shown = fs::path(shown_folder) / path.filename();
    const std::optional<std::string> host = canonical_host(path.stem().string());
    if (!host || std::ranges::count(apis, *host, &Api::host) > 0) {
      throw InputError(shown +
                       ": must be named for a host that no other file has, such as "
                       "api.example.com.toml");
    }
    apis.push_back(read_api(TomlTable::parse(file.content, shown), *host, files));
  }
  if (apis.empty() && !files.empty()) throw InputError(shown_folder + ": has no HOST.toml");
  return apis;
}

}  // namespace reprise
