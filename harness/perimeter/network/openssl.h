// OpenSSL's objects with an owner, and its failures as errors.
#pragma once

#include <memory>
#include <string>

namespace reprise {

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

// The reason for the last failure, which is then forgotten.
std::string take_openssl_error();

// Throws HostError.
void require_openssl(bool succeeded);

template <typename Object>
Owned<Object> owned(Object* object, void (*release)(Object*)) {
  require_openssl(object != nullptr);
  return {object, release};
}

}  // namespace reprise
