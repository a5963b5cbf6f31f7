// The values of --agent-option. An agent takes those that it knows, and the rest are refused.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace reprise {

// All of these throw InputError.
class AgentOptions {
 public:
  explicit AgentOptions(std::map<std::string, std::string> given) : left_(std::move(given)) {}

  std::optional<std::string> text(const std::string& name);
  std::optional<double> number(const std::string& name, double least, double most);
  std::optional<uint64_t> count(const std::string& name, uint64_t least, uint64_t most);

  void refuse_the_rest() const;

 private:
  std::map<std::string, std::string> left_;
  std::vector<std::string> known_;
};

}  // namespace reprise
