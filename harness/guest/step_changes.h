// The file changes of each step: sent to the host in pages, and kept for the tool list_changes.
#pragma once

#include <span>
#include <vector>

#include "harness/guest/changes.h"
#include "harness/guest/platform.h"

namespace reprise::guest {

class StepChanges {
 public:
  StepChanges(const Platform& platform, Layers layers)
      : platform_(platform), tracker_(std::move(layers)) {}

  // From now on, what the verifier does in its own folders is no change to the machine.
  void hide_verifier_folders() { verifier_is_open_ = true; }

  // Answers `listChanges`.
  void report(bool in_gap, wire::Changes::Builder page);

  // Those of the last step that is over, with its gap's first.
  std::span<const FileChange> of_last_step() const { return last_step_; }

 private:
  void look(bool in_gap);

  const Platform& platform_;
  ChangeTracker tracker_;
  ChangeList this_step_;
  size_t sent_ = 0;  // of `this_step_`
  std::vector<FileChange> last_step_;
  bool setting_up_ = true;
  bool verifier_is_open_ = false;
};

}  // namespace reprise::guest
