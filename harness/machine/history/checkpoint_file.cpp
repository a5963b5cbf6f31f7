#include "harness/machine/history/checkpoint_file.h"

#include <fcntl.h>

#include <cstring>
#include <set>
#include <unordered_set>

#include "recorder/digest/page_tree.h"
#include "recorder/system/mapping.h"
#include "recorder/system/units.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t state_number = UINT64_MAX;
constexpr uint64_t max_state_bytes = 256 * mib;

template <typename Value>
void append(std::string& bytes, const Value& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

class CheckpointFile {
 public:
  explicit CheckpointFile(const fs::path& path)
      : mapping_(open_file(path, O_RDONLY).get(), fs::file_size(path), PROT_READ, MAP_PRIVATE),
        rest_(mapping_.bytes().data(), mapping_.bytes().size()),
        base_(take<Sha256>()) {}

  const Sha256& base() const { return base_; }

  // Visits each page's frame, and returns that of the state.
  template <typename Visit>
  std::string_view read(const Visit& visit) {
    while (true) {
      const auto number = take<uint64_t>();
      const std::string_view frame = take_bytes(take<uint32_t>());
      if (number == state_number) return frame;
      visit(number, frame);
    }
  }

 private:
  std::string_view take_bytes(size_t count) {
    if (count > rest_.size()) throw DamagedData("a checkpoint is cut short");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  template <typename Value>
  Value take() {
    Value value;
    take_bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  Mapping mapping_;
  std::string_view rest_;
  Sha256 base_;
};

void give_pages(const std::vector<fs::path>& newest_first, const PageSink& sink) {
  std::unordered_set<uint64_t> given;
  for (const fs::path& path : newest_first) {
    CheckpointFile(path).read([&](uint64_t number, std::string_view frame) {
      if (!given.insert(number).second) return;
      const std::string page = decompress(frame, page_bytes);
      if (page.size() != page_bytes) throw DamagedData("a checkpoint's page is too short");
      sink(number, page);
    });
  }
}

}  // namespace

CheckpointWriter::CheckpointWriter(const fs::path& path, const Sha256& base)
    : file_(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644)),
      buffer_(base.view()) {}

void CheckpointWriter::add_page(uint64_t number, std::string_view page) {
  const std::string frame = compressor_.compress(page);
  append(buffer_, number);
  append(buffer_, static_cast<uint32_t>(frame.size()));
  buffer_ += frame;
  if (buffer_.size() >= mib) flush();
}

bool CheckpointWriter::finish(std::string_view state) {
  add_page(state_number, state);
  flush();
  return static_cast<bool>(file_);
}

void CheckpointWriter::flush() {
  try {
    write_all(file_.get(), buffer_);
  } catch (const HostError&) {
    file_.close();
  }
  buffer_.clear();
}

SavedMachine read_checkpoint(const Sha256& key, const FindCheckpoint& find) {
  std::vector<fs::path> chain;
  std::set<Sha256> seen;
  for (Sha256 next = key; next != Sha256{}; next = CheckpointFile(chain.back()).base()) {
    const std::optional<fs::path> path = find(next);
    if (!path || !seen.insert(next).second) throw DamagedData("a checkpoint's base is missing");
    chain.push_back(*path);
  }
  CheckpointFile newest(chain.front());
  return {decompress(newest.read([](uint64_t, std::string_view) {}), max_state_bytes),
          [chain](const PageSink& sink) { give_pages(chain, sink); }};
}

}  // namespace reprise
