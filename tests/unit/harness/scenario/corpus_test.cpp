#include <map>

#include "harness/host/process.h"
#include "tests/unit/support/sample_task.h"

namespace reprise {
namespace {

TEST_CASE("each real task.toml loads, or is refused with the feature named" *
          doctest::skip(!host_environment().contains("REPRISE_CORPUS"))) {
  const std::map<std::string, std::string> refused = {
      {"computer-use-ubuntu", "MCP servers"}, {"computer-use-windows", "MCP servers"},
      {"mcp-tools", "MCP servers"},           {"simulated-user", "MCP servers"},
      {"multi-step", "several steps"},
  };
  const std::filesystem::path corpus = host_environment().at("REPRISE_CORPUS");
  int seen = 0;
  for (const auto& entry : std::filesystem::directory_iterator(corpus / "harbor")) {
    if (entry.path().extension() != ".toml") continue;
    ++seen;
    const std::string name = entry.path().stem();
    CAPTURE(name);
    const SampleTask task(read_file(entry.path()));
    if (refused.contains(name)) {
      CHECK(task.refusal().find(refused.at(name)) != std::string::npos);
    } else {
      CHECK(task.load().memory_bytes == 2 * gib);
      CHECK(task.load().disk_bytes == 10 * gib);
      CHECK(task.notices().find("unknown_key") == std::string::npos);
    }
  }
  CHECK(seen >= 10);
}

}  // namespace
}  // namespace reprise
