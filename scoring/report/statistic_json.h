// The JSON that `score` and `fidelity` share.
#pragma once

#include <nlohmann/json.hpp>

#include "scoring/estimates.h"
#include "scoring/report/sample_set.h"

namespace reprise {

inline void to_json(nlohmann::ordered_json& json, const Interval& interval) {
  json = nlohmann::ordered_json::array({interval.low, interval.high});
}

// An undefined statistic is null, and NAME_reason says why.
template <typename Value>
void put(nlohmann::ordered_json& object, const std::string& name,
         const Statistic<Value>& statistic) {
  if (statistic) {
    object[name] = *statistic;
  } else {
    object[name] = nullptr;
    object[name + "_reason"] = statistic.undefined().reason;
  }
}

inline void put(nlohmann::ordered_json& object, const std::string& name, const Estimate& estimate) {
  put(object, name, estimate.value);
  put(object, name + "_standard_error", estimate.standard_error);
  put(object, name + "_interval", estimate.interval);
}

template <typename Items, typename Convert>
nlohmann::ordered_json json_array(const Items& items, const Convert& convert) {
  nlohmann::ordered_json array = nlohmann::ordered_json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

inline void put_caveats(nlohmann::ordered_json& object, const Caveats& caveats) {
  using Json = nlohmann::ordered_json;
  object["copies"] = json_array(caveats.copies, [](const Copy& copy) {
    return Json{{"trace", copy.trace.string()}, {"original", copy.original.string()}};
  });
  object["unreadable"] = json_array(caveats.unreadable, [](const UnreadableTrace& file) {
    return Json{{"trace", file.trace.string()}, {"error", file.error}};
  });
  object["warnings"] = json_array(caveats.warnings, [](const Finding& finding) {
    return Json{{"rule", finding.rule}, {"message", finding.message}};
  });
}

}  // namespace reprise
