#include "harness/scenario/spelling.h"

#include <algorithm>
#include <vector>

#include "recorder/codec/typed_text.h"

namespace reprise {
namespace {

// How many letters must be added, dropped, changed or swapped with their neighbour.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector cost(from.size() + 1, std::vector<size_t>(to.size() + 1));
  for (size_t i = 0; i <= from.size(); ++i) cost[i][0] = i;
  for (size_t j = 0; j <= to.size(); ++j) cost[0][j] = j;
  for (size_t i = 1; i <= from.size(); ++i) {
    for (size_t j = 1; j <= to.size(); ++j) {
      const size_t changed = cost[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
      cost[i][j] = std::min({changed, cost[i - 1][j] + 1, cost[i][j - 1] + 1});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

// As "timeout", "timeout_ms" and "timeout_seconds" do from "timeout_sec".
bool differs_in_unit(std::string_view written, std::string_view name) {
  if (!name.ends_with("_sec") && !name.ends_with("_mb")) return false;
  const std::string_view stem = name.substr(0, name.rfind('_'));
  return written == stem || written.substr(0, written.rfind('_')) == stem;
}

}  // namespace

std::optional<std::string_view> likely_name(std::string_view written,
                                            std::span<const std::string_view> known) {
  const std::string lower = lower_case(written);
  const auto distance = [&](std::string_view name) { return edit_distance(lower, name); };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  // Two edits turn most short words into some other word.
  if (nearest != known.end() && distance(*nearest) <= std::min<size_t>(nearest->size() / 3, 2)) {
    return *nearest;
  }
  for (const std::string_view name : known)
    if (differs_in_unit(lower, name)) return name;
  return std::nullopt;
}

}  // namespace reprise
