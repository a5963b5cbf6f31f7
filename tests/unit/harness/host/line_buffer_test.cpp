#include "harness/host/line_buffer.h"

#include <doctest/doctest.h>

#include "recorder/system/descriptor.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

TEST_CASE("a line past the limit is refused once, and the lines around it are kept") {
  const std::string text = "12345678\n123456789 and more\n\nlast\n";
  for (size_t piece_bytes = 1; piece_bytes <= 9; ++piece_bytes) {
    INFO(piece_bytes);
    const Pipe pipe = make_pipe();
    LineBuffer buffer(8);
    std::string seen;
    for (size_t at = 0; at < text.size(); at += piece_bytes) {
      write_all(pipe.write_end.get(), text.substr(at, piece_bytes));
      try {
        buffer.fill(pipe.read_end.get());
      } catch (const InputError&) {
        seen += "refused,";
      }
      while (const auto line = buffer.take()) seen += *line + ",";
    }
    CHECK(seen == "12345678,refused,last,");
    CHECK(buffer.line_number() == 4);
  }
}

}  // namespace
}  // namespace reprise
