#include "harness/agents/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "recorder/codec/typed_text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

template <typename Number>
std::optional<Number> parse_in_range(const std::string& name,
                                     const std::optional<std::string>& text, Number least,
                                     Number most) {
  if (!text) return std::nullopt;
  const std::optional<Number> value = number_from<Number>(*text);
  if (value && *value >= least && *value <= most) return value;
  throw InputError(fmt::format("--agent-option {}: '{}' is not a {}number from {} to {}", name,
                               *text, std::is_integral_v<Number> ? "whole " : "", least, most));
}

}  // namespace

std::optional<std::string> AgentOptions::text(const std::string& name) {
  known_.push_back(name);
  auto entry = left_.extract(name);
  if (!entry) return std::nullopt;
  return std::move(entry.mapped());
}

std::optional<double> AgentOptions::number(const std::string& name, double least, double most) {
  return parse_in_range(name, text(name), least, most);
}

std::optional<uint64_t> AgentOptions::count(const std::string& name, uint64_t least,
                                            uint64_t most) {
  return parse_in_range(name, text(name), least, most);
}

void AgentOptions::refuse_the_rest() const {
  if (left_.empty()) return;
  throw InputError(
      fmt::format("--agent-option {}: this agent takes {}", left_.begin()->first,
                  known_.empty() ? "no options" : fmt::format("only {}", fmt::join(known_, ", "))));
}

}  // namespace reprise
