// The structures that syscalls point to, written as strace writes them.
#pragma once

#include <string>

#include "recorder/decoder/fields.h"

namespace reprise {

std::string duration_text(const Fields& timespec);
std::string duration64_text(const Fields& timespec);
std::string signal_set_text(const Fields& set);
std::string signal_action_text(const Fields& action);
std::string open_how_text(const Fields& how);
std::string clone_args_text(const Fields& arguments);
std::string descriptor_pair_text(const Fields& pair);
std::string wait_status_text(const Fields& status);
std::string child_info_text(const Fields& info);

}  // namespace reprise
