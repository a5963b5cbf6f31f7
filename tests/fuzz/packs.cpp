// A pack from elsewhere. Its hashes would keep every mutation out of its traces, so the kind 't' is
// a trace, which gets a sound pack around it.

#include <archive.h>
#include <archive_entry.h>

#include "recorder/system/files.h"
#include "replay/pack/manifest.h"
#include "replay/pack/pack.h"
#include "tests/fuzz/target.h"
#include "tests/unit/support/temporary_folder.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

void write_pack_of(const std::string& trace, const fs::path& pack) {
  const std::unique_ptr<archive, int (*)(archive*)> tar(archive_write_new(), archive_write_free);
  archive_write_set_format_ustar(tar.get());
  archive_write_open_filename(tar.get(), pack.c_str());
  const auto add = [&](const char* name, const std::string& content) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), name);
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.size()));
    archive_write_header(tar.get(), entry.get());
    archive_write_data(tar.get(), content.data(), content.size());
  };
  add(manifest_name,
      write_manifest({{"traces/a.trace", {trace.size(), trace.size(), Sha256::of(trace)}}}));
  add("traces/a.trace", trace);
}

// However the unpacking ends.
struct Surroundings : TemporaryFolder {
  ~Surroundings() {
    require(std::distance(fs::directory_iterator(path()), {}) == 3,
            "nothing lands beside the folder");
    require(std::distance(fs::directory_iterator(path() / "store/scratch"), {}) <= 1,
            "no work is left behind");
  }
};

}  // namespace

void fuzz(uint8_t kind, const std::string& bytes) {
  const Surroundings around;
  const fs::path pack = around.path() / "pack";
  if (kind == 't') {
    write_pack_of(bytes, pack);
  } else {
    write_file(pack, bytes);
  }
  fs::create_directory(around.path() / "traces");
  unpack(Store(around.path() / "store"), pack, around.path() / "traces", false, {});
}

}  // namespace reprise
