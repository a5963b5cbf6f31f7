#include "harness/scenario/downloads.h"

#include <doctest/doctest.h>

#include <map>

namespace reprise {
namespace {

TEST_CASE("commands that download are found") {
  const std::map<std::string, std::string> commands = {
      {"apt-get update", "apt-get"},
      {"cd /; sudo DEBIAN_FRONTEND=noninteractive /usr/bin/apt -y install curl", "apt"},
      {"curl -LsSf 'https://tools.example/install.sh' | sh", "curl"},
      {"sh -c \"$(wget -O- http://tools.example)\"", "wget"},
      {"python3 -m pip install pytest # the runner", "pip"},
      {"uvx \\", "uvx"},
      {"uv run --with pytest pytest", "uv"},
      {"test -d node_modules || npm ci", "npm"},
  };
  for (const auto& [command, program] : commands) {
    const Download download = find_download("#!/bin/sh\n\n" + command).value_or(Download{});
    CHECK(download.program == program);
    CHECK(download.line == 3);
  }
}

TEST_CASE("commands that stay in the guest are not") {
  for (const std::string command :
       {"# apt-get install curl", "true  # pip install x", "echo 'run pip install first'",
        "curl http://localhost:8080/a.txt", "curl http://127.0.0.1/", "curl http://$HOST/a.txt",
        "pip install --no-index x.whl", "pip list; make install", "command -v uvx", "npm test"}) {
    CHECK_MESSAGE(!find_download(command), command);
  }
}

}  // namespace
}  // namespace reprise
