// A call as `strace -y` writes it. The text is always printable, on one line.
#pragma once

#include <string>

#include "recorder/decoder/decoded_call.h"

namespace reprise {

// What goes between the brackets.
std::string arguments_text(const DecodedCall& call);

// openat(AT_FDCWD</root>, "a.txt", O_RDONLY) = 3</root/a.txt>
std::string call_text(const DecodedCall& call);

}  // namespace reprise
