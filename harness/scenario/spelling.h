// Guessing which name a person meant.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace reprise {

// The known name that `written` is probably a typo for, if there is one.
std::optional<std::string_view> likely_name(std::string_view written,
                                            std::span<const std::string_view> known);

}  // namespace reprise
