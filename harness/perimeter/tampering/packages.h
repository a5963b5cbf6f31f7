// Tells the files that a package manager installed from those that the agent wrote itself.
//
// Each manager keeps a record of what it installs. A file is installed if the step that wrote it
// also wrote a record that covers it. Where syscalls show who wrote what, the file also has to come
// from the process that wrote such a record, or from one that this process started, and then the
// record may be of any step. Otherwise a later step's record counts for the files that it names.
#pragma once

#include <memory>

#include "harness/perimeter/tampering/file_calls.h"
#include "harness/perimeter/tampering/guest_files.h"

namespace reprise::tampering {

// Hands on the calls of an earlier step, or none if they were not all recorded.
using ReadFileCalls = std::function<void(uint32_t step, const SeeFileCall&)>;

// A step's calls are read only when one of its files is asked about, and then once.
class Packages {
 public:
  explicit Packages(ReadFileCalls read_calls);
  ~Packages();

  // Only for a step in which programs ran. One that only waits counts as part of the one before.
  void add_step(uint32_t step, std::span<const FileChange> changes, bool only_waits = false);

  bool installed(const AgentsFile& file);

  // Whether a file in __pycache__ was written the way that Python writes them.
  bool compiled_by_python(const AgentsFile& cache);

  // What the syscalls of a step wrote, for when its list of changes was cut short.
  std::vector<FileChange> written_in(uint32_t step) const;

 private:
  struct Installation;
  const Installation* installation_in(uint32_t step);

  ReadFileCalls read_calls_;
  std::map<uint32_t, std::shared_ptr<Installation>> installations_;  // by step
  std::shared_ptr<Installation> last_;
};

}  // namespace reprise::tampering
