#include "recorder/codec/text.h"

#include <algorithm>

#include "recorder/codec/compression.h"
#include "recorder/codec/sha256.h"
#include "recorder/system/errors.h"
#include "tests/unit/support/property.h"

namespace reprise {
namespace {

std::string any_text_bytes() {
  return *rc::gen::container<std::string>(rc::gen::arbitrary<char>());
}

TEST_CASE("printable text keeps what is harmless") {
  CHECK(printable("één\t日本\n") == "één\t日本\n");
  CHECK(printable("\x1b[2J\r\x7f\xff") == R"(\x1b[2J\x0d\x7f\xff)");
  CHECK(printable("\xc2\x9b") == R"(\xc2\x9b)");
  CHECK(printable(std::string{'\xe2', '\x80', '\xae'}) == R"(\xe2\x80\xae)");
  CHECK(printable_line("a\nb") == R"(a\nb)");
  CHECK(printable_line("aéé", 4) == "aé...");
}

TEST_CASE("any bytes become UTF-8, and printable text has no control character") {
  check_property([] {
    const std::string bytes = any_text_bytes();
    const std::string line = printable_line(bytes);
    RC_ASSERT(is_utf8(line));
    RC_ASSERT(std::ranges::none_of(line, [](unsigned char byte) { return byte < 0x20; }));
    RC_ASSERT(is_utf8(to_utf8(bytes)));
    RC_ASSERT((to_utf8(bytes) == bytes) == is_utf8(bytes));
  });
}

TEST_CASE("base64, hex and zstd give back what went in") {
  Compressor compressor;
  check_property([&] {
    const std::string bytes = any_text_bytes();
    RC_ASSERT(from_base64(to_base64(bytes)) == bytes);
    RC_ASSERT(Sha256::from_hex(Sha256::of(bytes).hex()) == Sha256::of(bytes));
    RC_ASSERT(decompress(compressor.compress(bytes), bytes.size()) == bytes);
    RC_ASSERT_THROWS_AS(decompress(compressor.compress(bytes + "x"), bytes.size()), DamagedData);
  });
  CHECK(Sha256::of("abc").hex() ==
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

}  // namespace
}  // namespace reprise
