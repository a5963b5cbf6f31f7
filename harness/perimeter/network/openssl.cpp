#include "harness/perimeter/network/openssl.h"

#include <openssl/err.h>

#include "recorder/system/errors.h"

namespace reprise {

std::string take_openssl_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "no reason given";
}

void require_openssl(bool succeeded) {
  if (!succeeded) throw HostError("OpenSSL failed: " + take_openssl_error());
}

}  // namespace reprise
