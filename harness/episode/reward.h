// From the file that a verifier leaves to an episode's outcome.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "recorder/model/episode.h"
#include "recorder/model/step.h"

namespace reprise {

// In the order in which they are looked for.
inline constexpr std::array<std::string_view, 2> reward_paths = {"/logs/verifier/reward.json",
                                                                 "/logs/verifier/reward.txt"};

struct RewardFile {
  std::string_view path;  // empty if there is none
  std::string text;
  std::string error;  // why it could not be read
};

// Rewards by name, or why there are none.
struct Verdict {
  std::map<std::string, double> rewards;
  std::string error;
  std::string failed_download;  // of the verifier's, which a reward of 0 may be due to
  std::string tampering;        // the first finding of it
};

Verdict read_reward(const RewardFile& file);

// The reward that counts is `chosen`; without a choice, the one named "reward" or the only one.
Conclusion conclude(const Verdict& verdict, const std::optional<std::string>& chosen);

}  // namespace reprise
