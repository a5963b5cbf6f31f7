#include "harness/store/images/image_name.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "recorder/codec/sha256.h"
#include "recorder/codec/text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

constexpr std::string_view default_registry = "docker.io";
constexpr std::string_view official_prefix = "library/";
constexpr std::string_view digest_prefix = "@sha256:";
constexpr size_t max_name_bytes = 512;

bool is_word(std::string_view text, std::string_view punctuation) {
  const auto allowed = [&](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           punctuation.find(static_cast<char>(letter)) != std::string_view::npos;
  };
  return !text.empty() && text[0] != '-' && text[0] != '.' && text[0] != '/' &&
         std::ranges::all_of(text, allowed);
}

bool is_repository(std::string_view text) {
  return is_word(text, "._-/") && !text.ends_with('/') &&
         text.find("//") == std::string_view::npos &&
         std::ranges::none_of(text, [](unsigned char letter) { return std::isupper(letter) != 0; });
}

// The first part of a name is a registry only if it looks like a host.
std::string_view registry_of(std::string_view name) {
  const size_t slash = name.find('/');
  if (slash == std::string_view::npos) return {};
  const std::string_view first = name.substr(0, slash);
  return first == "localhost" || first.find_first_of(".:") != std::string_view::npos ? first : "";
}

// Removes `mark` and what follows it from `text`, and returns them.
std::string_view cut_at(std::string_view& text, char mark) {
  const std::string_view rest = text.substr(std::min(text.find(mark), text.size()));
  text.remove_suffix(rest.size());
  return rest;
}

bool is_host(std::string_view text) {
  const std::string_view port = cut_at(text, ':');
  return is_word(text, ".-") && port != ":" &&
         port.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

}  // namespace

std::string canonical_name(std::string_view name) {
  std::string_view registry = registry_of(name);
  std::string_view repository = name.substr(registry.empty() ? 0 : registry.size() + 1);
  const std::string_view digest = cut_at(repository, '@');
  std::string_view tag = cut_at(repository, ':');

  const bool valid = name.size() <= max_name_bytes && is_repository(repository) &&
                     (registry.empty() || is_host(registry)) &&
                     (tag.empty() || is_word(tag.substr(1), "._-")) &&
                     (digest.empty() || (digest.starts_with(digest_prefix) &&
                                         Sha256::from_hex(digest.substr(digest_prefix.size()))));
  if (!valid) {
    throw InputError(
        fmt::format("'{}' is not an image name. The form is [HOST/]PATH[:TAG][@sha256:DIGEST], "
                    "with PATH in lower case",
                    printable_line(name, max_name_bytes)));
  }

  if (registry == default_registry && registry_of(repository).empty()) registry = {};
  if (registry.empty() && repository.starts_with(official_prefix) &&
      std::ranges::count(repository, '/') == 1) {
    repository.remove_prefix(official_prefix.size());
  }
  if (tag == ":latest" || !digest.empty()) tag = {};
  return fmt::format("{}{}{}{}{}", registry, registry.empty() ? "" : "/", repository, tag, digest);
}

std::string qualified_name(const std::string& name) {
  if (!registry_of(name).empty()) return name;
  const bool official = name.find('/') == std::string::npos;
  return fmt::format("{}/{}{}", default_registry, official ? official_prefix : "", name);
}

bool is_on_loopback(const std::string& name) {
  std::string_view host = registry_of(name);
  cut_at(host, ':');
  in_addr address{};
  return host == "localhost" || (::inet_pton(AF_INET, std::string(host).c_str(), &address) == 1 &&
                                 ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

}  // namespace reprise
