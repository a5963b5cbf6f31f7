#include "harness/store/images/archive_reader.h"

#include <archive.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "recorder/system/descriptor.h"
#include "recorder/system/errors.h"
#include "recorder/system/files.h"

namespace reprise {
namespace {

constexpr size_t chunk_bytes = 64 * kib;

}  // namespace

ArchiveReader::ArchiveReader(Cancellation cancellation)
    : archive_(archive_read_new(), archive_read_free), cancellation_(std::move(cancellation)) {
  // Only filters that are built in: the others would start a program.
  archive_read_support_filter_bzip2(archive_.get());
  archive_read_support_filter_gzip(archive_.get());
  archive_read_support_filter_xz(archive_.get());
  archive_read_support_filter_zstd(archive_.get());
}

ArchiveReader ArchiveReader::tar(const std::filesystem::path& file,
                                 const Cancellation& cancellation) {
  ArchiveReader reader(cancellation);
  archive_read_support_format_tar(reader.archive_.get());
  archive_read_support_format_empty(reader.archive_.get());
  reader.check(archive_read_open_filename(reader.archive_.get(), file.c_str(), chunk_bytes));
  return reader;
}

ArchiveReader ArchiveReader::cpio(const std::filesystem::path& file) {
  ArchiveReader reader;
  archive_read_support_format_cpio(reader.archive_.get());
  reader.check(archive_read_open_filename(reader.archive_.get(), file.c_str(), chunk_bytes));
  return reader;
}

std::string ArchiveReader::decompress(std::string_view bytes, uint64_t max_bytes) {
  ArchiveReader reader;
  archive_read_support_format_raw(reader.archive_.get());
  reader.check(archive_read_open_memory(reader.archive_.get(), bytes.data(), bytes.size()));
  reader.next();
  std::string plain;
  reader.read([&](std::string_view chunk) {
    plain += chunk;
    if (plain.size() > max_bytes) throw DamagedData("it unpacks to more than its limit");
  });
  return plain;
}

void ArchiveReader::decompress_file(const std::filesystem::path& from,
                                    const std::filesystem::path& to,
                                    const Cancellation& cancellation) {
  ArchiveReader reader(cancellation);
  archive_read_support_format_raw(reader.archive_.get());
  archive_read_support_format_empty(reader.archive_.get());
  reader.check(archive_read_open_filename(reader.archive_.get(), from.c_str(), chunk_bytes));
  if (reader.next() != nullptr) {
    reader.save(to);
  } else {
    write_file(to, "");
  }
}

archive_entry* ArchiveReader::next() {
  cancellation_.check();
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
    cancellation_.check();
    sink({buffer.data(), static_cast<size_t>(count)});
  }
}

void ArchiveReader::save(const std::filesystem::path& file) {
  const Descriptor output = open_file(file, O_WRONLY | O_CREAT | O_TRUNC);
  uint64_t size_bytes = 0;
  read([&](std::string_view chunk) {
    size_bytes += chunk.size();
    if (size_bytes > max_image_bytes) throw DamagedData("it unpacks to more than 128 GiB");
    write_all(output.get(), chunk);
  });
}

void ArchiveReader::save_sparse(const std::filesystem::path& file, uint64_t size_bytes,
                                uint64_t max_data_bytes) {
  const Descriptor output = open_file(file, O_WRONLY | O_CREAT | O_EXCL);
  const void* bytes = nullptr;
  size_t count = 0;
  la_int64_t offset = 0;
  for (uint64_t data_bytes = 0;;) {
    const int status = archive_read_data_block(archive_.get(), &bytes, &count, &offset);
    if (status == ARCHIVE_EOF) break;
    check(status);
    cancellation_.check();
    data_bytes += count;
    if (data_bytes > max_data_bytes || offset < 0 || offset + count > size_bytes) {
      throw DamagedData("a member is larger than it is said to be");
    }
    checked(::lseek(output.get(), offset, SEEK_SET), "seek in " + file.string());
    write_all(output.get(), {static_cast<const char*>(bytes), count});
  }
  std::filesystem::resize_file(file, size_bytes);
}

void ArchiveReader::check(int64_t status) const {
  if (status < 0) throw DamagedData(archive_failure(archive_.get(), "the archive is damaged"));
}

std::string_view path_of(archive_entry* member) {
  const char* path = archive_entry_pathname(member);
  return path != nullptr ? path : "";
}

std::string archive_failure(archive* handle, const char* otherwise) {
  const char* cause = archive_error_string(handle);
  return cause != nullptr ? cause : otherwise;
}

}  // namespace reprise
