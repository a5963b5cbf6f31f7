#include "recorder/trace/reader.h"

#include <fmt/format.h>

#include "recorder/trace/format.h"
#include "recorder/trace/model_codec.h"
#include "recorder/trace/record.h"

namespace reprise {
namespace {

// Of all the records of one kind that are read at once.
constexpr uint64_t max_findings_bytes = 16 * mib;
constexpr uint64_t max_messages_bytes = 256 * mib;
constexpr uint64_t max_model_calls_bytes = 2 * gib;

template <typename Item>
std::vector<InStep<Item>> read_all(const Database& database, RecordKind kind,
                                   Item (*decode)(const std::string&), uint64_t max_bytes) {
  std::vector<InStep<Item>> items;
  uint64_t size_bytes = 0;
  RecordCursor records(database, fmt::format("kind = '{}'", name_of(kind)));
  while (const Record* record = records.next()) {
    size_bytes += record->bytes.size();
    if (size_bytes > max_bytes) {
      throw InputError(fmt::format("{}: its {} records are past the limit of {} MiB",
                                   database.name(), name_of(kind), max_bytes / mib));
    }
    items.push_back({record->step, records.decode(decode)});
  }
  return items;
}

}  // namespace

TraceReader::TraceReader(const std::filesystem::path& path)
    : path_(path), database_(open_trace(path)) {
  RecordCursor first(*database_, "id = 0 AND kind = 'header'");
  if (first.next() == nullptr) throw DamagedData(path.string() + " is damaged: it has no header");
  header_ = first.decode(decode_header);

  RecordCursor end(*database_, "id = (SELECT max(id) FROM records)");
  const Record* last = end.next();
  if (last == nullptr || last->step > end.id()) end.damaged("the records do not add up");
  end.chain().copy(chain_.bytes.data(), chain_.bytes.size());
  step_count_ = last->step + (last->kind == RecordKind::step ? 1 : 0);
  sealed_ = last->kind == RecordKind::seal;
  if (sealed_) conclusion_ = end.decode(decode_conclusion);
}

TraceReader::TraceReader(TraceReader&&) noexcept = default;
TraceReader::~TraceReader() = default;

std::optional<std::string> TraceReader::signature() const {
  Statement rows(*database_, "SELECT armored FROM signature");
  if (!rows.next()) return std::nullopt;
  std::string armored(rows.bytes(0));
  if (rows.next()) throw DamagedData(path_.string() + " is damaged: it has two signatures");
  return armored;
}

Step TraceReader::step(uint32_t index) const {
  RecordCursor records(*database_, fmt::format("step = {} AND kind = 'step'", index));
  if (records.next() == nullptr) {
    throw DamagedData(fmt::format("{} is damaged: step {} is missing", path_.string(), index));
  }
  return records.decode(decode_step);
}

std::vector<InStep<Message>> TraceReader::messages() const {
  return read_all(*database_, RecordKind::message, decode_message, max_messages_bytes);
}

std::vector<InStep<ModelCall>> TraceReader::model_calls() const {
  return read_all(*database_, RecordKind::model_call, decode_model_call, max_model_calls_bytes);
}

std::vector<InStep<Finding>> TraceReader::findings() const {
  return read_all(*database_, RecordKind::finding, decode_finding, max_findings_bytes);
}

SyscallCursor TraceReader::syscalls(std::optional<uint32_t> step) const {
  return {*database_, step};
}

}  // namespace reprise
