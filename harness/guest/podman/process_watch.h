// All that a container can tell of its upper layer without further privileges: while it has no
// process but the daemon, nothing is written. That spares the look after most gaps.
//
// inotify on the layer's folders would miss a write through a hard link that is gone again, and a
// watch on each file would use up a quota that all of the user's programs share.
#pragma once

#include <sys/resource.h>

#include <csignal>
#include <utility>

#include "harness/guest/layer.h"

namespace reprise::guest {

class ProcessWatch final : public LayerWatch {
 public:
  std::optional<Writes> take() override {
    const std::optional<long> before = std::exchange(faults_, faults_if_alone());
    if (before && before == faults_) return Writes{};
    return std::nullopt;
  }

 private:
  // The page faults of the children that have ended. Each one that ran at all has added to them.
  static std::optional<long> faults_if_alone() {
    rusage children{};
    if (::kill(-1, 0) == 0 || ::getrusage(RUSAGE_CHILDREN, &children) != 0) return std::nullopt;
    return children.ru_minflt;
  }

  std::optional<long> faults_;
};

}  // namespace reprise::guest
