#include "harness/host/quantities.h"

#include <doctest/doctest.h>

#include "recorder/codec/date.h"
#include "recorder/system/units.h"

namespace reprise {
namespace {

TEST_CASE("sizes are read as people write them") {
  for (const char* text : {"2G", "2g", "2 GB", "2GiB", "2Gi", "2048M", "2147483648", " 2.0G "}) {
    CHECK_MESSAGE(parse_size(text) == 2 * gib, text);
  }
  for (const char* text : {"", "G", "-1G", "1,5G", "2X", "1e9", "999999999999999T"}) {
    CHECK_MESSAGE(!parse_size(text), text);
  }
  CHECK(format_size(1536 * mib) == "1.5 GiB");
  CHECK(format_size(1023) == "1023 B");
}

TEST_CASE("dates are ISO 8601") {
  const auto read = [](const char* text) {
    const auto date = parse_date(text);
    return date ? format_date(*date) : "none";
  };
  CHECK(read("2024-02-29") == "2024-02-29T00:00:00Z");
  CHECK(read("2026-06-01 12:30") == "2026-06-01T12:30:00Z");
  CHECK(read("2026-06-01t12:30:05.25z") == "2026-06-01T12:30:05Z");
  CHECK(read("2026-06-01T00:30:00+05:30") == "2026-05-31T19:00:00Z");
  for (const char* text : {"2026-02-29", "2026-06-01T24:00", "01/02/2026", "2026-6-1"}) {
    CHECK(read(text) == "none");
  }
}

}  // namespace
}  // namespace reprise
