// Reads a trace, which may come from anyone. docs/trace-format.md describes the file.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "recorder/model/conversation.h"
#include "recorder/model/episode.h"
#include "recorder/model/step.h"
#include "recorder/syscalls/event.h"

namespace reprise {

class Database;

// Something said or found, with the step that it belongs to: the one in progress or, between
// steps, the next. What comes after the last step has an index that no step has.
template <typename Item>
struct InStep {
  uint32_t step = 0;
  Item item;
};

// A trace's syscalls in the order in which they began, holding one block at a time.
class SyscallCursor {
 public:
  SyscallCursor(const Database& database, std::optional<uint32_t> step);
  SyscallCursor(SyscallCursor&&) noexcept;
  ~SyscallCursor();

  // The next call, valid until this is called again, or null at the end.
  const Syscall* next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Throws InputError for a file that is no trace or a newer one, and DamagedData for a broken one.
class TraceReader {
 public:
  explicit TraceReader(const std::filesystem::path& path);
  TraceReader(TraceReader&&) noexcept;
  ~TraceReader();

  const std::filesystem::path& path() const { return path_; }
  const EpisodeHeader& header() const { return header_; }

  // A trace without a closing record has the outcome `interrupted`.
  bool sealed() const { return sealed_; }
  const Conclusion& conclusion() const { return conclusion_; }

  // The head of the hash chain, as the file gives it.
  const Sha256& chain() const { return chain_; }

  // OpenSSH's signature of that head, as the file gives it, or none.
  std::optional<std::string> signature() const;

  // Steps have the indices from 0 up to, and not including, this.
  uint32_t step_count() const { return step_count_; }
  Step step(uint32_t index) const;

  std::vector<InStep<Message>> messages() const;
  std::vector<InStep<ModelCall>> model_calls() const;
  std::vector<InStep<Finding>> findings() const;

  // Given a step, it reads that step's blocks and no others.
  SyscallCursor syscalls(std::optional<uint32_t> step = std::nullopt) const;

  // Read-only, and checked to hold no SQL but Reprise's own.
  const Database& database() const { return *database_; }

 private:
  std::filesystem::path path_;
  std::unique_ptr<Database> database_;
  EpisodeHeader header_;
  Conclusion conclusion_;
  Sha256 chain_;
  uint32_t step_count_ = 0;
  bool sealed_ = false;
};

}  // namespace reprise
