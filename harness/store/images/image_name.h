// Image names, by Docker's conventions.
#pragma once

#include <string>
#include <string_view>

namespace reprise {

// Images under this prefix are made here, and never pulled.
inline constexpr std::string_view own_prefix = "reprise/";

// The shortest of a name's spellings: without the default registry and the tag "latest", and
// without any tag beside a digest. Throws InputError if it is not an image name.
std::string canonical_name(std::string_view name);

// A canonical name with its registry spelt out.
std::string qualified_name(const std::string& name);

bool is_on_loopback(const std::string& name);

}  // namespace reprise
