// A small valid scenario in a temporary folder, for a test to alter.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "harness/scenario/scenario.h"
#include "recorder/system/errors.h"
#include "recorder/system/files.h"

namespace reprise {

class SampleTask {
 public:
  explicit SampleTask(std::string_view settings = "") {
    std::string pattern = std::filesystem::temp_directory_path() / "reprise-task-XXXXXX";
    REQUIRE(::mkdtemp(pattern.data()) != nullptr);
    parent_ = std::filesystem::canonical(pattern);
    write("task.toml", settings);
    write("instruction.md", "Do it.\n");
    write("environment/Dockerfile", "FROM reprise/base\n");
    write("tests/test.sh", "#!/bin/sh\necho 1 >/logs/verifier/reward.txt\n");
  }
  SampleTask(const SampleTask&) = delete;
  SampleTask& operator=(const SampleTask&) = delete;
  ~SampleTask() {
    std::error_code ignored;
    std::filesystem::remove_all(parent_, ignored);
  }

  std::filesystem::path folder() const { return parent_ / "sample"; }

  void write(const std::string& path, std::string_view content) const {
    std::filesystem::create_directories((folder() / path).parent_path());
    write_file(folder() / path, content);
  }
  void remove(const std::string& path) const { std::filesystem::remove_all(folder() / path); }
  void link(const std::string& path, const std::filesystem::path& target) const {
    remove(path);
    std::filesystem::create_symlink(target, folder() / path);
  }

  Scenario load(const Environment& granted = {}) const { return load_scenario(folder(), granted); }

  // Why it does not load, with paths relative to the folder.
  std::string refusal() const {
    try {
      load();
    } catch (const InputError& error) {
      return relative(error.what());
    }
    return "it loads";
  }

  // A line for each: "RULE MESSAGE".
  std::string notices() const {
    std::string lines;
    for (const Finding& notice : load().notices) {
      lines += notice.rule + " " + relative(notice.message) + "\n";
    }
    return lines;
  }

 private:
  std::string relative(const std::string& message) const {
    const std::string prefix = folder() / "";
    return message.substr(message.starts_with(prefix) ? prefix.size() : 0);
  }

  std::filesystem::path parent_;
};

}  // namespace reprise
