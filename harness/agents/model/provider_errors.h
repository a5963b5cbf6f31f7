// The errors of model providers and gateways: where they stand in a response, and what they mean.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace reprise {

enum class ResponseVerdict : uint8_t {
  answered,
  cut_off,       // an answer that reached the limit on its length
  refused,       // by the model, or by the provider's policy on content
  context_full,  // the conversation is too long for the model
  transient,     // the provider is busy or broken: the same request may yet work
  denied,        // the key or its account will not do
  bad_request,
};

// The error that a response or an event carries, or null. Gateways send their errors with status
// 200 once they have begun to answer.
const nlohmann::json* error_in(const nlohmann::json& response);

// `error` is an object or a string. No status or code means the same on every server, so its words
// count too.
ResponseVerdict judge_error(int status, const nlohmann::json& error);

// The provider's own words, on one short line.
std::string error_text(const nlohmann::json& error);

}  // namespace reprise
