// A sandbox without a machine, for tests of the logic around one. It speaks the guest daemon's
// protocol, keeps files in a map, and takes no time of the host's.
//
// Its shell knows these statements, which are separated by semicolons or line ends:
//
//   sleep SECONDS     time passes
//   spin SECONDS      time passes, and counts as computing
//   echo TEXT         prints a line
//   warn TEXT         prints a line on standard error
//   write PATH TEXT   replaces a file's content
//   cat PATH          prints a file, or exits with 1 if there is none
//   after SECONDS     exits with 1 unless the guest's clock has reached this time
//   lose COUNT        the tracer loses so many syscall records
//   exit STATUS
//   panic             the kernel panics
//   die               the sandbox dies
//   /PATH             runs the statements of a file
#pragma once

#include <string>
#include <string_view>

namespace reprise {

// The name of a fake back end that can do what this real one can.
std::string fake_backend_like(std::string_view real_name);

}  // namespace reprise
