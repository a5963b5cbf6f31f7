// A captured sockaddr.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace reprise {

class SocketAddress {
 public:
  explicit SocketAddress(std::string_view bytes);

  // As strace writes it.
  std::string text() const;

  // 127.0.0.1:80, [::1]:80, a Unix socket's path, or @name for an abstract one.
  std::optional<std::string> endpoint() const;

 private:
  uint16_t family_ = 0;
  uint16_t port_ = 0;
  bool abstract_ = false;
  std::string name_;  // the IP address or the Unix socket's name, if there is one
};

}  // namespace reprise
