#include "harness/tcg/profile.h"

#include <doctest/doctest.h>

namespace reprise {
namespace {

// A trace whose boot snapshot is gone replays only if booting again gives the same one.
TEST_CASE("machine profile 1 keeps its kernel's command line") {
  const std::string first =
      "console=ttyS0 quiet panic=-1 nokaslr mitigations=off randomize_kstack_offset=off nowatchdog "
      "tsc=reliable tsc_early_khz=1000000 no_timer_check cryptomgr.notests init_on_alloc=0 "
      "transparent_hugepage=madvise memmap=4194304$8388608";
  CHECK(tcg::kernel_command_line({.profile = 1}) == first);
}

}  // namespace
}  // namespace reprise
