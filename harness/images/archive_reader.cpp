#include "harness/images/archive_reader.h"

#include <archive.h>

#include <array>

#include "harness/host/interrupt.h"
#include "recorder/system/errors.h"
#include "recorder/system/units.h"

namespace reprise {
namespace {

constexpr size_t chunk_bytes = 64 * kib;

}  // namespace

ArchiveReader::ArchiveReader(std::string name)
    : name_(std::move(name)), archive_(archive_read_new(), archive_read_free) {
  // Only filters that are built in: the others would start a program.
  archive_read_support_filter_bzip2(archive_.get());
  archive_read_support_filter_gzip(archive_.get());
  archive_read_support_filter_xz(archive_.get());
  archive_read_support_filter_zstd(archive_.get());
}

ArchiveReader ArchiveReader::tar(const std::filesystem::path& file) {
  ArchiveReader reader(file);
  archive_read_support_format_tar(reader.archive_.get());
  archive_read_support_format_empty(reader.archive_.get());
  reader.check(archive_read_open_filename(reader.archive_.get(), file.c_str(), chunk_bytes));
  return reader;
}

std::string ArchiveReader::decompress(std::string_view bytes, const std::string& name) {
  ArchiveReader reader(name);
  archive_read_support_format_raw(reader.archive_.get());
  reader.check(archive_read_open_memory(reader.archive_.get(), bytes.data(), bytes.size()));
  reader.next();
  return reader.read_all();
}

archive_entry* ArchiveReader::next() {
  if (interrupt_signal() != 0) throw Interrupted();
  archive_entry* member = nullptr;
  const int status = archive_read_next_header(archive_.get(), &member);
  if (status == ARCHIVE_EOF) return nullptr;
  // A name that is not ASCII draws a warning in the C locale, and keeps its bytes.
  if (status != ARCHIVE_WARN) check(status);
  return member;
}

void ArchiveReader::read(const std::function<void(std::string_view)>& sink) {
  std::array<char, chunk_bytes> buffer;
  while (const la_ssize_t count = archive_read_data(archive_.get(), buffer.data(), buffer.size())) {
    check(count);
    sink({buffer.data(), static_cast<size_t>(count)});
  }
}

std::string ArchiveReader::read_all() {
  std::string bytes;
  read([&](std::string_view chunk) { bytes += chunk; });
  return bytes;
}

void ArchiveReader::check(int64_t status) const {
  if (status >= 0) return;
  const char* cause = archive_error_string(archive_.get());
  throw DamagedData(name_ + ": " + (cause != nullptr ? cause : "damaged archive"));
}

std::string_view path_of(archive_entry* member) {
  const char* path = archive_entry_pathname(member);
  return path != nullptr ? path : "";
}

}  // namespace reprise
