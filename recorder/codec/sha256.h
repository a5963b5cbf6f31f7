// SHA-256, which names things in the store and chains a trace's records.
#pragma once

#include <array>
#include <compare>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace reprise {

struct Sha256 {
  std::array<char, 32> bytes{};

  static Sha256 of(std::string_view data);
  static Sha256 of_file(const std::filesystem::path& path);
  static std::optional<Sha256> from_hex(std::string_view hex);

  std::string hex() const;
  std::string_view view() const { return {bytes.data(), bytes.size()}; }
  auto operator<=>(const Sha256&) const = default;
};

class Sha256Hasher {
 public:
  Sha256Hasher();
  Sha256Hasher& add(std::string_view data);
  // Adds the length too, so that a list of fields has one reading.
  Sha256Hasher& add_field(std::string_view data);
  Sha256 finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace reprise
