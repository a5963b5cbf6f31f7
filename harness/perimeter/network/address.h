// IP addresses, and which of them lead to the internet.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct sockaddr;

namespace reprise {

// An IPv4 address is held as ::ffff:a.b.c.d, so both ways of writing it are one.
struct IpAddress {
  std::array<uint8_t, 16> bytes{};

  static std::optional<IpAddress> parse(std::string_view text);
  static std::optional<IpAddress> of(const sockaddr& socket_address);

  // An IPv4 address as resolvers also take it: 127.1, 0x7f.0.0.1, 017700000001 or 2130706433.
  static std::optional<IpAddress> parse_old_form(const std::string& text);

  // The IPv4 address that a NAT64 or 6to4 address leads to, and any other address itself.
  IpAddress destination() const;

  std::string text() const;
  bool operator==(const IpAddress&) const = default;
};

struct IpRange {
  IpAddress first;
  unsigned prefix_bits = 128;

  // An address, or one with a prefix length such as 10.0.0.0/8.
  static std::optional<IpRange> parse(std::string_view text);

  bool contains(const IpAddress& address) const;
};

// "loopback", "private", "link-local" or "reserved"; none for an address of the internet.
std::optional<std::string_view> special_use(const IpAddress& address);

// Those of this machine's interfaces, which may be addresses of the internet. Throws HostError.
std::vector<IpAddress> own_addresses();

}  // namespace reprise
