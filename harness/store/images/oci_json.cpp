#include "harness/store/images/oci_json.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/host/json.h"
#include "recorder/system/errors.h"
#include "recorder/system/files.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr uint64_t max_json_bytes = 16 * mib;

}  // namespace

Json read_json(const fs::path& file) try {
  if (fs::file_size(file) > max_json_bytes) {
    throw DamagedData("a manifest or configuration is larger than 16 MiB");
  }
  return Json::parse(read_file(file));
} catch (const Json::exception& error) {
  throw DamagedData(fmt::format("a manifest or configuration is not JSON: {}", error.what()));
}

std::string string_in(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (value.is_null()) return {};
  if (!value.is_string()) throw DamagedData(fmt::format("'{}' is not a string", key));
  return value;
}

Sha256 parse_digest(const Json& digest) {
  constexpr std::string_view prefix = "sha256:";
  const std::string text = digest.is_string() ? digest.get<std::string>() : "";
  if (text.starts_with(prefix)) {
    if (const auto hash = Sha256::from_hex(text.substr(prefix.size()))) return *hash;
  }
  throw DamagedData("a digest is missing, or is not of the form sha256:HEX");
}

fs::path described_file(const Json& descriptor, const FindBlob& find_blob) {
  const Sha256 digest = parse_digest(member(descriptor, "digest"));
  fs::path file = find_blob(digest);
  if (Sha256::of_file(file) != digest) {
    throw DamagedData("the blob " + digest.hex() + " does not match its digest");
  }
  return file;
}

OciImage store_manifest(const Store& store, const Json& manifest, const FindBlob& find_blob,
                        const Cancellation& cancellation) {
  // The layers are checked once they are unpacked, against the configuration.
  std::vector<fs::path> layers;
  for (const Json& layer : member(manifest, "layers")) {
    layers.push_back(find_blob(parse_digest(member(layer, "digest"))));
  }
  return store_image(store, described_file(member(manifest, "config"), find_blob), layers,
                     cancellation);
}

}  // namespace reprise
