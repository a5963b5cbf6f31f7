// The JSON that describes an image. It comes from elsewhere: all of these throw DamagedData, and
// none copies a value, which would recurse as deep as the value is nested.
#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "harness/store/images/oci.h"

namespace reprise {

nlohmann::json read_json(const std::filesystem::path& file);

// Empty for a member that is absent or null, which Docker writes too. Any other type is damage.
std::string string_in(const nlohmann::json& object, const char* key);

// "sha256:HEX"
Sha256 parse_digest(const nlohmann::json& digest);

using FindBlob = std::function<std::filesystem::path(const Sha256&)>;

// The file that a descriptor stands for, checked against its digest.
std::filesystem::path described_file(const nlohmann::json& descriptor, const FindBlob& find_blob);

// Copies the image of an OCI or Docker manifest into the store.
OciImage store_manifest(const Store& store, const nlohmann::json& manifest,
                        const FindBlob& find_blob, const Cancellation& cancellation);

}  // namespace reprise
