// TLS 1.3 between the guest and the proxy: live, and as a trace holds it.
#pragma once

#include <stdexcept>

#include "harness/perimeter/network/authority.h"
#include "recorder/model/http_exchange.h"

namespace reprise {

class TlsFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The proxy's end of one connection. It does no I/O.
class TlsSession {
 public:
  TlsSession(const Authority& authority, const std::string& host);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;

  // Takes bytes from the guest, and returns what they say. Throws TlsFailure.
  std::string read(std::string_view bytes);

  void write(std::string_view plain);
  void close();

  // The whole records that those three have made for the guest.
  std::string take_output();

  bool established() const;

  // For what is written next.
  ReplyKey key() const { return key_; }

 private:
  static void note_secret(const SSL* session, const char* line);

  const Authority& authority_;
  Owned<SSL> session_;
  ReplyKey key_;
};

// Opens the records of a stored reply, in their order.
class TlsRecordOpener {
 public:
  explicit TlsRecordOpener(const ReplyKey& key);

  // Throws DamagedData.
  std::string open(std::string_view records);

 private:
  std::string open_record(std::string_view record);

  std::string key_;
  std::string nonce_;
  uint64_t number_;
};

}  // namespace reprise
