#include "harness/images/oci.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "recorder/system/errors.h"
#include "recorder/system/files.h"

namespace reprise {
namespace {

using Json = nlohmann::json;

// Docker writes null for what is not set.
template <typename Value>
Value optional_member(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? Value() : found->get<Value>();
}

}  // namespace

OciImage single_layer_image(const Store& store, const Sha256& layer, const Environment& env) {
  Json variables = Json::array();
  for (const auto& [name, value] : env) variables.push_back(fmt::format("{}={}", name, value));
  const Json config{{"architecture", "amd64"},
                    {"os", "linux"},
                    {"config", {{"Env", variables}}},
                    {"rootfs", {{"type", "layers"}, {"diff_ids", {"sha256:" + layer.hex()}}}},
                    {"history", Json::array({{{"created", "1970-01-01T00:00:00Z"}}})}};
  return {store.add(config.dump()), {layer}};
}

OciSettings read_settings(const Store& store, const OciImage& image) try {
  const Json config = Json::parse(read_file(store.blob(image.config, "image configuration")));
  const auto platform = optional_member<std::string>(config, "os") + "/" +
                        optional_member<std::string>(config, "architecture");
  if (platform != "linux/amd64") {
    throw DamagedData("the image is for " + platform + ", and the guest is linux/amd64");
  }
  const auto run = optional_member<Json>(config, "config");
  OciSettings settings{.user = optional_member<std::string>(run, "User"),
                       .workdir = optional_member<std::string>(run, "WorkingDir"),
                       .env = {{"PATH", std::string(default_search_path)}}};
  for (const std::string& variable : optional_member<std::vector<std::string>>(run, "Env")) {
    const size_t equals = variable.find('=');
    if (equals == std::string::npos) continue;
    settings.env[variable.substr(0, equals)] = variable.substr(equals + 1);
  }
  return settings;
} catch (const Json::exception& error) {
  throw DamagedData(std::string("the image's configuration is malformed: ") + error.what());
}

}  // namespace reprise
