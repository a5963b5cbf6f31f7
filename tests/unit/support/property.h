// Property tests with a fixed seed, so that a failure is the same on every run.
#pragma once

#include <doctest/doctest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <sstream>

namespace reprise {

// `property` draws its own values with *rc::gen and checks them with RC_ASSERT.
template <typename Property>
void check_property(const Property& property, int trials = 200) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = trials;
  rc::detail::TestListenerAdapter silent;
  const auto result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters, silent);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  REQUIRE_MESSAGE(result.template is<rc::detail::SuccessResult>(), report.str());
}

}  // namespace reprise
