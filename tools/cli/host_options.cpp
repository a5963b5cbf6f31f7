#include "tools/cli/host_options.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/host/process.h"
#include "harness/perimeter/network/host_pattern.h"
#include "recorder/model/names.h"
#include "recorder/system/errors.h"

namespace reprise {

GuestNs seconds_option(std::string_view name, double seconds, double least) {
  if (seconds < least || seconds > max_guest_seconds) {
    throw InputError(
        fmt::format("{}: {} is not between {} seconds and a year", name, seconds, least));
  }
  return GuestNs::from_seconds(seconds);
}

std::optional<SigningKey> signing_key_from(const std::optional<std::string>& file) try {
  return file ? std::optional(SigningKey(*file)) : std::nullopt;
} catch (const InputError& error) {
  throw InputError(fmt::format("--sign {}", error.what()));
}

HostSettings settings_from(const HostOptions& options, const std::vector<std::string>& granted) {
  HostSettings settings{.checkpoints = options.checkpoints ? Checkpoints::kept : Checkpoints::none,
                        .allowed_hosts = options.network.allowed_hosts,
                        .contacts = {options.ask_command, options.alert_command},
                        .signing_key = signing_key_from(options.signing_key)};
  if (const auto& mode = options.network.mode) {
    settings.network = from_name<NetworkMode>(*mode);
    if (!settings.network)
      throw InputError(fmt::format("--network: '{}' is not none, allowlist or public", *mode));
  }
  try {
    for (const std::string& host : settings.allowed_hosts) HostPattern::parse(host);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--allow-host: {}", error.what()));
  }
  try {
    for (const std::string& text : options.network.credentials) {
      settings.credentials.emplace_back(text, host_environment());
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("--credential: {}", error.what()));
  }
  for (const Credential& credential : settings.credentials) {
    if (std::ranges::count(granted, credential.name()) == 0) continue;
    throw InputError(fmt::format("--env {}: that would hand the guest the credential itself",
                                 credential.name()));
  }
  if (options.wall_limit_seconds) {
    settings.wall_limit = std::chrono::nanoseconds(
        seconds_option("--wall-limit", *options.wall_limit_seconds, 0.001).count);
  }
  return settings;
}

}  // namespace reprise
