#include "recorder/decoder/socket_address.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <array>
#include <cstddef>

#include "recorder/decoder/fields.h"
#include "recorder/decoder/values.h"

namespace reprise {
namespace {

std::string ip_text(int family, std::string_view bytes) {
  if (bytes.size() < (family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr))) return {};
  std::array<char, INET6_ADDRSTRLEN> text{};
  return ::inet_ntop(family, bytes.data(), text.data(), text.size());
}

}  // namespace

SocketAddress::SocketAddress(std::string_view bytes) {
  const Fields fields(bytes, Abi::x86_64);  // the layouts are the same in both ABIs
  family_ = fields.at<sa_family_t>(0);
  port_ = ntohs(fields.at<in_port_t>(offsetof(sockaddr_in, sin_port)));
  if (family_ == AF_INET) {
    name_ = ip_text(family_, fields.from(offsetof(sockaddr_in, sin_addr)));
  } else if (family_ == AF_INET6) {
    name_ = ip_text(family_, fields.from(offsetof(sockaddr_in6, sin6_addr)));
  } else if (family_ == AF_UNIX) {
    const std::string_view path = fields.from(sizeof(sa_family_t));
    abstract_ = path.starts_with('\0');
    name_ = abstract_ ? path.substr(1) : path.substr(0, path.find('\0'));
  }
}

std::string SocketAddress::text() const {
  const std::string family = symbols_text(symbols::address_families, family_);
  if (name_.empty()) return fmt::format("{{sa_family={}}}", family);
  if (family_ == AF_UNIX) {
    return fmt::format("{{sa_family={}, sun_path={}{}}}", family, abstract_ ? "@" : "",
                       quoted_text(name_));
  }
  if (family_ == AF_INET) {
    return fmt::format(R"({{sa_family={}, sin_port=htons({}), sin_addr=inet_addr("{}")}})", family,
                       port_, name_);
  }
  return fmt::format(R"({{sa_family={}, sin6_port=htons({}), sin6_addr="{}"}})", family, port_,
                     name_);
}

std::optional<std::string> SocketAddress::endpoint() const {
  if (name_.empty()) return std::nullopt;
  if (family_ == AF_INET) return fmt::format("{}:{}", name_, port_);
  if (family_ == AF_INET6) return fmt::format("[{}]:{}", name_, port_);
  return abstract_ ? "@" + name_ : name_;
}

}  // namespace reprise
