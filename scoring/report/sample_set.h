// The episodes in some traces, and what was left out of them.
#pragma once

#include <exception>

#include "scoring/sample.h"

namespace reprise {

struct UnreadableTrace {
  std::filesystem::path trace;
  std::string error;
  std::exception_ptr cause;
};

// What the reader of a result should know about the traces behind it.
struct Caveats {
  std::vector<Copy> copies;
  std::vector<UnreadableTrace> unreadable;
  std::vector<Finding> warnings;

  void warn(const std::vector<Finding>& findings);

  // For the exception that is being handled.
  void note_unreadable(const std::filesystem::path& trace, const std::exception& error);

  // All of it, for people.
  std::vector<std::string> messages() const;
};

// Each recording once, in the order of the traces.
std::vector<Sample> read_samples(std::span<const std::filesystem::path> traces, Caveats& caveats);

// The same, with a warning for each reason not to pool them.
std::vector<Sample> read_pooled_samples(std::span<const std::filesystem::path> traces,
                                        Caveats& caveats);

}  // namespace reprise
