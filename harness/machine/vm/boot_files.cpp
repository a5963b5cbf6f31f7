#include "harness/machine/vm/boot_files.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "harness/host/process.h"
#include "recorder/system/files.h"

namespace reprise::vm {
namespace {

// A member of a newc archive. Its bytes end up in the guest's memory, and so in every digest: they
// must not depend on the version of a library.
std::string cpio_member(std::string_view name, uint32_t mode, std::string_view content) {
  const std::array<size_t, 13> fields{
      1, mode, 0, 0, 1, 0, content.size(), 0, 0, 0, 0, name.size() + 1, 0};
  std::string member = fmt::format("070701{:08x}{}", fmt::join(fields, ""), name);
  member.resize(round_up(member.size() + 1, 4));
  member += content;
  member.resize(round_up(member.size(), 4));
  return member;
}

}  // namespace

void write_initramfs(const Store& store, const Machine& machine,
                     const std::filesystem::path& path) {
  write_file(path,
             cpio_member("init", S_IFREG | 0755, read_file(store.blob(machine.daemon, "daemon"))) +
                 read_file(store.blob(machine.modules, "kernel modules")));
}

void make_sparse_file(const std::filesystem::path& path, uint64_t size_bytes) {
  write_file(path, "");
  std::filesystem::resize_file(path, size_bytes);
}

// The guest never crashes and comes back, so a journal would only cost time. Tables that were
// initialised lazily would be flushed, which a deterministic machine cannot do.
void format_disk(const std::filesystem::path& path) {
  constexpr const char* uuid = "72657072-6973-4500-8000-000000000001";
  constexpr const char* features =
      "none,sparse_super,large_file,filetype,dir_index,ext_attr,extent,huge_file,flex_bg,dir_nlink,"
      "extra_isize";
  const std::string extended = fmt::format("lazy_itable_init=0,hash_seed={},root_owner=0:0", uuid);
  run_program(
      {.arguments = {"mke2fs", "-qF", "-b4096", "-I256", "-i16384", "-m0", "-U", uuid, "-O",
                     features, "-E", extended, path},
       .environment = {{"E2FSPROGS_FAKE_TIME", "1767225600"}, {"MKE2FS_CONFIG", "/dev/null"}}});
}

}  // namespace reprise::vm
