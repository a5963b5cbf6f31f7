#include "recorder/codec/sha256.h"

#include <fcntl.h>
#include <openssl/evp.h>

#include <charconv>
#include <vector>

#include "recorder/codec/text.h"
#include "recorder/system/descriptor.h"
#include "recorder/system/errors.h"
#include "recorder/system/units.h"

namespace reprise {

Sha256 Sha256::of(std::string_view data) {
  return Sha256Hasher().add(data).finish();
}

Sha256 Sha256::of_file(const std::filesystem::path& path) {
  const Descriptor file = open_file(path, O_RDONLY);
  Sha256Hasher hasher;
  std::vector<char> buffer(256 * kib);
  while (const size_t count = read_some(file.get(), buffer)) hasher.add({buffer.data(), count});
  return hasher.finish();
}

std::optional<Sha256> Sha256::from_hex(std::string_view hex) {
  Sha256 hash;
  if (hex.size() != 2 * hash.bytes.size()) return std::nullopt;
  for (size_t i = 0; i < hash.bytes.size(); ++i) {
    const char* digits = &hex[2 * i];
    unsigned char byte = 0;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
    hash.bytes[i] = static_cast<char>(byte);
  }
  return hash;
}

std::string Sha256::hex() const {
  return to_hex(view());
}

Sha256Hasher::Sha256Hasher() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!context_ || EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) != 1) {
    throw HostError("OpenSSL has no SHA-256");
  }
}

Sha256Hasher& Sha256Hasher::add(std::string_view data) {
  EVP_DigestUpdate(context_.get(), data.data(), data.size());
  return *this;
}

Sha256Hasher& Sha256Hasher::add_field(std::string_view data) {
  return add(std::to_string(data.size()) + ":").add(data);
}

Sha256 Sha256Hasher::finish() {
  Sha256 hash;
  EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(hash.bytes.data()), nullptr);
  return hash;
}

}  // namespace reprise
