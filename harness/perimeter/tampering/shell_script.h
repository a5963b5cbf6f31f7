// The simple commands of a shell script, as far as they can be told without running it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reprise::tampering {

using Words = std::vector<std::string>;

// In the order of the text, whichever branch they are in. Quotes, comments, redirections and here
// documents are taken out. Variables stay as they are written. A command substitution comes before
// the command that it is in, and leaves "$?" there, or "${0%/*}" if it starts with dirname.
std::vector<Words> simple_commands(std::string_view script);

}  // namespace reprise::tampering
