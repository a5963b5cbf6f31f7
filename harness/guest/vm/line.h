// The daemon's line to the host, with all else in which a tcg machine differs from a kvm one.
#pragma once

#include <string_view>

#include "recorder/system/guest_time.h"

namespace reprise::guest {

// Platform says what each of these is for.
class Line {
 public:
  virtual ~Line() = default;

  virtual std::string_view exchange(std::string_view report) = 0;
  virtual GuestNs now() const = 0;
  virtual GuestNs report_interval() const = 0;
  virtual GuestNs longest_silence() const = 0;
  virtual int chore_descriptor() const { return -1; }
  virtual void do_chore() {}
};

}  // namespace reprise::guest
