// Results as JUnit XML, which CI systems show.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

namespace reprise {

struct TestCase {
  std::string name;
  std::chrono::duration<double> wall{};
  std::string failure;  // the answer was no
  std::string error;    // there was no answer
};

void write_junit(const std::filesystem::path& path, const std::string& suite,
                 const std::vector<TestCase>& cases);

}  // namespace reprise
