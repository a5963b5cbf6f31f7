#include "replay/pack/manifest.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <climits>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "harness/host/json.h"
#include "recorder/codec/text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

using nlohmann::json;

constexpr uint64_t format_version = 1;

// Past the largest disk that a machine may have.
constexpr uint64_t max_member_bytes = 2 * max_pack_bytes;

bool is_sparse(const std::string& path) {
  static const RE2 pattern("snapshots/[0-9a-f]{64}/(ram|disk)");
  return RE2::FullMatch(path, pattern);
}

bool has_place(const std::string& path) {
  static const RE2 pattern(
      "traces(/[^/\\x00]{1,255})+|blobs/[0-9a-f]{64}|snapshots/[0-9a-f]{64}/(devices|layout)",
      RE2::Latin1);
  return is_sparse(path) || (path.size() < PATH_MAX / 2 && RE2::FullMatch(path, pattern) &&
                             std::filesystem::path(path).lexically_normal().native() == path);
}

PackMember read_member(const std::string& path, const json& entry) {
  const auto size = [&](const char* key) {
    const json& value = member(entry, key);
    if (!value.is_number_unsigned())
      throw DamagedData(fmt::format("{} lacks its {}", printable_line(path), key));
    if (value > max_member_bytes)
      throw InputError(printable_line(path) + " is past the limit on sizes");
    return value.get<uint64_t>();
  };
  const PackMember found{size("size_bytes"), size("data_bytes"),
                         Sha256::from_hex(text_member(entry, "sha256"))};
  if (!is_sparse(path) && (!found.hash || found.data_bytes != found.size_bytes)) {
    throw DamagedData(printable_line(path) + " lacks its hash, or has two sizes");
  }
  if (is_sparse(path) && (found.size_bytes == 0 || found.size_bytes % (2 * mib) != 0)) {
    throw DamagedData(path + " has a size that no machine has");
  }
  return found;
}

}  // namespace

std::string write_manifest(const Manifest& manifest) {
  json members = json::object();
  for (const auto& [path, one] : manifest) {
    if (!is_utf8(path)) throw InputError(printable_line(path) + ": a name in a pack must be UTF-8");
    members[path] = {{"size_bytes", one.size_bytes}, {"data_bytes", one.data_bytes}};
    if (one.hash) members[path]["sha256"] = one.hash->hex();
  }
  return json{{"reprise_pack", format_version}, {"members", members}}.dump(1) + "\n";
}

Manifest read_manifest(std::string_view text) {
  const json root = parse_json_or_null(text);
  const json& version = member(root, "reprise_pack");
  if (version.is_number_unsigned() && version > format_version) {
    throw InputError(fmt::format("it has format {}, and this Reprise reads up to {}",
                                 version.dump(), format_version));
  }
  const json& members = member(root, "members");
  if (version != format_version || !members.is_object())
    throw DamagedData("its list of members cannot be read");
  if (members.size() > max_pack_members)
    throw InputError(fmt::format("it has more than {} members", max_pack_members));

  Manifest manifest;
  for (const auto& [path, entry] : members.items()) {
    if (!has_place(path)) {
      throw InputError(fmt::format("the path '{}' leads outside, or has no place in a pack",
                                   printable_line(path, 200)));
    }
    manifest[path] = read_member(path, entry);
  }
  if (data_bytes_of(manifest) > max_pack_bytes) {
    throw InputError(
        fmt::format("it unpacks to more than the limit of {} GiB", max_pack_bytes / gib));
  }
  return manifest;
}

uint64_t data_bytes_of(const Manifest& manifest) {
  uint64_t total = 0;
  for (const auto& [path, one] : manifest) total += one.data_bytes;
  return total;
}

}  // namespace reprise
