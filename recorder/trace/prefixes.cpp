#include "recorder/trace/prefixes.h"

#include <algorithm>
#include <functional>

#include "recorder/system/errors.h"
#include "recorder/system/units.h"

namespace reprise {
namespace {

constexpr size_t max_window_calls = 64;
constexpr uint64_t max_window_bytes = 64 * mib;

// A piece ends where a JSON object does, so the same message gives the same pieces wherever it
// stands. Short pieces are much alike in all requests, and say nothing.
std::vector<uint64_t> pieces_of(std::string_view bytes) {
  constexpr size_t min_piece_bytes = 16;
  std::vector<uint64_t> pieces;
  for (size_t start = 0; start < bytes.size();) {
    const std::string_view piece = bytes.substr(start, bytes.find('}', start) - start);
    if (piece.size() >= min_piece_bytes) pieces.push_back(std::hash<std::string_view>()(piece));
    start += piece.size() + 1;
  }
  std::ranges::sort(pieces);
  return pieces;
}

size_t count_shared(const std::vector<uint64_t>& first, const std::vector<uint64_t>& second) {
  std::vector<uint64_t> shared;
  std::ranges::set_intersection(first, second, std::back_inserter(shared));
  return shared.size();
}

}  // namespace

// Of those that have as much in common, it takes the latest.
const PrefixWindow::Call* PrefixWindow::closest_to(std::string_view bytes) {
  const std::vector<uint64_t> pieces = pieces_of(bytes);
  const Call* closest = nullptr;
  size_t most_shared = 0;
  for (Call& call : calls_) {
    if (call.pieces.empty()) call.pieces = pieces_of(call.bytes);
    const size_t shared = count_shared(pieces, call.pieces);
    if (shared < most_shared) continue;
    most_shared = shared;
    closest = &call;
  }
  return closest;
}

const PrefixWindow::Call& PrefixWindow::at(int64_t id) const {
  const auto call = std::ranges::find(calls_, id, &Call::id);
  if (call == calls_.end()) throw DamagedData("its prefix is not a recent model call");
  return *call;
}

// A call that has not been a prefix yet is the latest of its conversation, which may only be
// waiting for a sub-agent's to end. So the others of the older half go first.
void PrefixWindow::add(int64_t id, std::string bytes, std::optional<int64_t> prefix) {
  for (Call& call : calls_) call.was_prefix = call.was_prefix || call.id == prefix;
  size_bytes_ += bytes.size();
  calls_.push_back({.id = id, .bytes = std::move(bytes)});
  while (calls_.size() > max_window_calls ||
         (calls_.size() > 1 && size_bytes_ > max_window_bytes)) {
    const auto middle = calls_.begin() + std::ssize(calls_) / 2;
    auto leaving = std::ranges::find(calls_.begin(), middle, true, &Call::was_prefix);
    if (leaving == middle) leaving = calls_.begin();
    size_bytes_ -= leaving->bytes.size();
    calls_.erase(leaving);
  }
}

}  // namespace reprise
