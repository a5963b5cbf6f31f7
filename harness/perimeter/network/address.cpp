#include "harness/perimeter/network/address.h"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <cstring>
#include <memory>

#include "recorder/codec/typed_text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

constexpr size_t version_4_offset = 12;

IpAddress from_version_4(const void* four_bytes) {
  IpAddress address;
  address.bytes[version_4_offset - 2] = address.bytes[version_4_offset - 1] = 0xff;
  std::memcpy(&address.bytes[version_4_offset], four_bytes, 4);
  return address;
}

bool is_in(std::string_view range, const IpAddress& address) {
  return IpRange::parse(range).value().contains(address);
}

// From IANA's registries of special-purpose addresses.
constexpr std::pair<std::string_view, std::string_view> special_ranges[] = {
    {"127.0.0.0/8", "loopback"},     {"::1", "loopback"},
    {"10.0.0.0/8", "private"},       {"172.16.0.0/12", "private"},
    {"192.168.0.0/16", "private"},   {"100.64.0.0/10", "private"},
    {"fc00::/7", "private"},         {"169.254.0.0/16", "link-local"},
    {"fe80::/10", "link-local"},     {"0.0.0.0/8", "reserved"},
    {"192.0.0.0/24", "reserved"},    {"192.0.2.0/24", "reserved"},
    {"192.88.99.0/24", "reserved"},  {"198.18.0.0/15", "reserved"},
    {"198.51.100.0/24", "reserved"}, {"203.0.113.0/24", "reserved"},
    {"224.0.0.0/3", "reserved"},     {"2001::/23", "reserved"},
    {"2001:db8::/32", "reserved"},   {"3fff::/20", "reserved"},
};

}  // namespace

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  const std::string terminated(text);
  IpAddress address;
  if (::inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1) return address;
  if (::inet_pton(AF_INET, terminated.c_str(), address.bytes.data()) != 1) return std::nullopt;
  return from_version_4(address.bytes.data());
}

std::optional<IpAddress> IpAddress::parse_old_form(const std::string& text) {
  in_addr address{};
  if (::inet_aton(text.c_str(), &address) == 0) return std::nullopt;
  return from_version_4(&address);
}

IpAddress IpAddress::destination() const {
  if (is_in("64:ff9b::/96", *this)) return from_version_4(&bytes[version_4_offset]);
  return is_in("2002::/16", *this) ? from_version_4(&bytes[2]) : *this;
}

std::optional<IpAddress> IpAddress::of(const sockaddr& socket_address) {
  if (socket_address.sa_family == AF_INET) {
    return from_version_4(&reinterpret_cast<const sockaddr_in*>(&socket_address)->sin_addr);
  }
  if (socket_address.sa_family != AF_INET6) return std::nullopt;
  IpAddress address;
  std::memcpy(address.bytes.data(),
              &reinterpret_cast<const sockaddr_in6*>(&socket_address)->sin6_addr,
              address.bytes.size());
  return address;
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_in("0.0.0.0/0", *this)
             ? ::inet_ntop(AF_INET, &bytes[version_4_offset], text.data(), text.size())
             : ::inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

std::optional<IpRange> IpRange::parse(std::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<IpAddress> first = IpAddress::parse(text.substr(0, slash));
  if (!first) return std::nullopt;
  if (slash == std::string_view::npos) return IpRange{*first};

  const unsigned implied_bits = text.find(':') == std::string_view::npos ? 8 * version_4_offset : 0;
  const std::optional<unsigned> bits = number_from<unsigned>(text.substr(slash + 1));
  if (!bits || *bits > 128 - implied_bits) return std::nullopt;
  return IpRange{*first, implied_bits + *bits};
}

bool IpRange::contains(const IpAddress& address) const {
  for (unsigned bit = 0; bit < prefix_bits; ++bit) {
    if (((first.bytes[bit / 8] ^ address.bytes[bit / 8]) & (0x80U >> bit % 8)) != 0) return false;
  }
  return true;
}

std::optional<std::string_view> special_use(const IpAddress& address) {
  const IpAddress reached = address.destination();
  for (const auto& [range, use] : special_ranges) {
    if (is_in(range, reached)) return use;
  }
  if (is_in("0.0.0.0/0", reached) || is_in("2000::/3", reached)) return std::nullopt;
  return "reserved";
}

std::vector<IpAddress> own_addresses() {
  ifaddrs* first = nullptr;
  checked(::getifaddrs(&first), "list this host's addresses");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  std::vector<IpAddress> addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr) continue;
    if (const auto address = IpAddress::of(*entry->ifa_addr)) {
      addresses.push_back(address->destination());
    }
  }
  return addresses;
}

}  // namespace reprise
