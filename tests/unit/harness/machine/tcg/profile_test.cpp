#include "harness/machine/tcg/profile.h"

#include <doctest/doctest.h>

#include "recorder/system/errors.h"

namespace reprise {
namespace {

TEST_CASE("a profile that is not in the table is refused") {
  CHECK_THROWS_AS(tcg::profile_of({.profile = 0}), InputError);
  CHECK_THROWS_AS(tcg::profile_of({.profile = tcg::current_profile.number + 1}), InputError);
}

}  // namespace
}  // namespace reprise
