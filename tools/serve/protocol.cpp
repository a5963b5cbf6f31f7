#include "tools/serve/protocol.h"

#include <fmt/format.h>

#include <utility>

#include "harness/batch/failure.h"
#include "harness/host/cancellation.h"
#include "recorder/model/names.h"
#include "recorder/output/json_text.h"
#include "recorder/system/errors.h"

namespace reprise {

RpcParams::RpcParams(nlohmann::json given) : left_(std::move(given)) {
  std::erase_if(left_.get_ref<nlohmann::json::object_t&>(),
                [](const auto& entry) { return entry.second.is_null(); });
}

nlohmann::json RpcParams::take(const std::string& name) {
  nlohmann::json value = std::move(left_[name]);
  left_.erase(name);
  return value;
}

std::optional<std::string> RpcParams::text(const std::string& name) {
  const nlohmann::json value = take(name);
  if (value.is_null()) return std::nullopt;
  std::string text = value.is_string() ? value.get<std::string>() : "";
  if (text.empty() || text.find('\0') != std::string::npos) {
    throw InputError(fmt::format(R"("{}" must be a string, not empty and without a NUL)", name));
  }
  return text;
}

std::string RpcParams::required_text(const std::string& name) {
  std::optional<std::string> given = text(name);
  if (!given) throw InputError(fmt::format(R"("{}" is missing)", name));
  return std::move(*given);
}

std::optional<bool> RpcParams::flag(const std::string& name) {
  const nlohmann::json value = take(name);
  if (value.is_null()) return std::nullopt;
  if (!value.is_boolean()) throw InputError(fmt::format(R"("{}" must be true or false)", name));
  return value.get<bool>();
}

nlohmann::json RpcParams::take_the_rest() {
  return std::exchange(left_, nlohmann::json::object());
}

void RpcParams::refuse_the_rest() const {
  if (!left_.empty()) refuse_parameter(left_.begin().key());
}

void refuse_parameter(std::string_view name) {
  throw InputError("this method has no parameter " + quoted_name(name));
}

RpcError current_rpc_error() {
  try {
    throw;
  } catch (const Interrupted&) {
    return episode_cancelled_error();
  } catch (const std::exception&) {
    const Failure failure = current_failure();
    if (failure.status == ExitStatus::bad_input) return {RpcCode::bad_input, failure.message};
    if (failure.status == ExitStatus::no) return {RpcCode::damaged_trace, failure.message};
    return {RpcCode::host_failure, failure.message};
  }
}

RpcError episode_cancelled_error(nlohmann::ordered_json ending) {
  return {RpcCode::cancelled, "the episode was cancelled", std::move(ending)};
}

Conclusion harness_failure(std::string cause) {
  return {
      .outcome = Outcome::harness_error, .end_reason = "harness_error", .error = std::move(cause)};
}

nlohmann::ordered_json conclusion_json(const Conclusion& conclusion) {
  return {{"outcome", name_of(conclusion.outcome)},
          {"reward", or_null(conclusion.reward)},
          {"rewards", conclusion.rewards},
          {"end_reason", or_null(conclusion.end_reason)},
          {"error", or_null(conclusion.error)}};
}

nlohmann::ordered_json ending_json(const std::string& episode,
                                   const std::optional<std::string>& trace,
                                   const Conclusion& conclusion) {
  nlohmann::ordered_json ending{{"episode", episode}, {"trace", or_null(trace)}};
  ending.update(conclusion_json(conclusion));
  return ending;
}

}  // namespace reprise
