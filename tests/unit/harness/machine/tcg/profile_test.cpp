#include "harness/machine/tcg/profile.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "harness/machine/tcg/guest_kernel.h"
#include "recorder/system/errors.h"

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

TEST_CASE("machine profile 1 keeps the symbols that its boot asks for") {
  CHECK(fmt::to_string(fmt::join(tcg::wanted_symbols(tcg::profile_of({.profile = 1})), " ")) ==
        "ptep_clear_flush_young ptep_test_and_clear_young pmdp_test_and_clear_young "
        "pudp_test_and_clear_young do_syscall_64 do_int80_emulation do_fast_syscall_32 "
        "syscall_exit_to_user_mode begin_new_exec do_exit kmsg_dump_desc __per_cpu_offset "
        "pcpu_hot complete_walk");
}

TEST_CASE("a profile that is not in the table is refused") {
  CHECK_THROWS_AS(tcg::profile_of({.profile = 0}), InputError);
  CHECK_THROWS_AS(tcg::profile_of({.profile = tcg::current_profile.number + 1}), InputError);
}

}  // namespace
}  // namespace reprise
