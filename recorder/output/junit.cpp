#include "recorder/output/junit.h"

#include <fmt/format.h>

#include <algorithm>

#include "recorder/codec/text.h"
#include "recorder/output/output_file.h"

namespace reprise {
namespace {

// `printable` takes out the control characters that XML cannot hold.
std::string escaped(std::string_view bytes) {
  std::string text;
  for (const char byte : printable(bytes)) {
    const bool is_markup = std::string_view("<>&\"\n").find(byte) != std::string_view::npos;
    text += is_markup ? fmt::format("&#{};", int{byte}) : std::string(1, byte);
  }
  return text;
}

std::string element(std::string_view tag, const std::string& message) {
  return message.empty() ? ""
                         : fmt::format(R"(<{0} message="{1}">{1}</{0}>)", tag, escaped(message));
}

}  // namespace

void write_junit(const std::filesystem::path& path, const std::string& suite,
                 const std::vector<TestCase>& cases) {
  const auto count = [&](std::string TestCase::* field) {
    return std::ranges::count_if(cases,
                                 [&](const TestCase& test) { return !(test.*field).empty(); });
  };
  std::string xml = R"(<?xml version="1.0" encoding="UTF-8"?>)";
  xml +=
      fmt::format("\n<testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\">\n",
                  escaped(suite), cases.size(), count(&TestCase::failure), count(&TestCase::error));
  for (const TestCase& test : cases) {
    xml += fmt::format("  <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">{}{}</testcase>\n",
                       escaped(suite), escaped(test.name), test.wall.count(),
                       element("failure", test.failure), element("error", test.error));
  }
  write_report(path, xml + "</testsuite>\n");
}

}  // namespace reprise
