// Signatures of a trace's chain, made and checked by OpenSSH's ssh-keygen.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "recorder/codec/sha256.h"

namespace reprise {

// A private key without a passphrase, or any key that ssh-agent holds.
class SigningKey {
 public:
  // Makes a trial signature, and throws InputError if that fails.
  explicit SigningKey(std::filesystem::path file);

  // The armored signature. Throws HostError.
  std::string sign(const Sha256& chain) const;

 private:
  std::filesystem::path file_;
};

// The key that made the signature, as in "ED25519 key SHA256:...". None if it is not a signature of
// this chain.
std::optional<std::string> key_that_signed(const Sha256& chain, const std::string& signature);

// A file in the form of OpenSSH's allowed_signers.
class AllowedSigners {
 public:
  // Throws InputError.
  explicit AllowedSigners(const std::filesystem::path& file);

  // The principal under which the file allows this signature, or none.
  std::optional<std::string> signer_of(const Sha256& chain, const std::string& signature) const;

  const std::filesystem::path& file() const { return file_; }

 private:
  std::filesystem::path file_;
  std::string text_;
};

}  // namespace reprise
