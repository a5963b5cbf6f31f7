// What becomes of new checkpoints. Those that the store has are used in any case.
#pragma once

#include <cstdint>

namespace reprise {

enum class Checkpoints : uint8_t {
  none,
  temporary,  // they go with the process
  kept,
};

}  // namespace reprise
