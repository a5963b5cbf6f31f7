// Layers are merged and written as EROFS, which erofs-utils then checks and unpacks.

#include <archive.h>
#include <archive_entry.h>
#include <doctest/doctest.h>
#include <fcntl.h>

#include "harness/host/process.h"
#include "harness/store/images/erofs.h"
#include "harness/store/images/erofs_to_tar.h"
#include "recorder/system/errors.h"
#include "recorder/system/files.h"
#include "recorder/system/units.h"
#include "tests/unit/support/property.h"
#include "tests/unit/support/temporary_folder.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

enum class EntryKind : uint8_t { file, folder, symlink, hard_link, device };

struct Member {
  std::string path;
  std::string content;  // or a link's target
  EntryKind kind = EntryKind::file;
};

using Layer = std::vector<Member>;

void write_member(archive* tar, const Member& member) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> owner(archive_entry_new(),
                                                                       archive_entry_free);
  const std::map<EntryKind, mode_t> types{
      {EntryKind::folder, AE_IFDIR}, {EntryKind::symlink, AE_IFLNK}, {EntryKind::device, AE_IFBLK}};
  archive_entry* entry = owner.get();
  archive_entry_set_pathname(entry, member.path.c_str());
  archive_entry_set_mode(entry,
                         0755 | (types.contains(member.kind) ? types.at(member.kind) : AE_IFREG));
  if (member.kind == EntryKind::symlink) archive_entry_set_symlink(entry, member.content.c_str());
  if (member.kind == EntryKind::hard_link)
    archive_entry_set_hardlink(entry, member.content.c_str());
  const std::string data = member.kind == EntryKind::file ? member.content : "";
  archive_entry_set_size(entry, static_cast<la_int64_t>(data.size()));
  REQUIRE(archive_write_header(tar, entry) == ARCHIVE_OK);
  archive_write_data(tar, data.data(), data.size());
}

void write_layer(const fs::path& file, const Layer& layer) {
  const std::unique_ptr<archive, int (*)(archive*)> tar(archive_write_new(), archive_write_free);
  archive_write_set_format_gnutar(tar.get());
  archive_write_open_filename(tar.get(), file.c_str());
  for (const Member& member : layer) write_member(tar.get(), member);
}

// Every path in the image, in order: "folder/", "file=content" or "link>target".
std::string unpacked(const std::vector<Layer>& layers) {
  const TemporaryFolder folder;
  std::vector<fs::path> files;
  for (const Layer& layer : layers) {
    files.push_back(folder.path() / std::to_string(files.size()));
    write_layer(files.back(), layer);
  }
  const fs::path image = folder.path() / "image";
  const fs::path root = folder.path() / "root";
  write_erofs(merge_layers(files, {}), image, {});
  CHECK(fs::file_size(image) % (2 * mib) == 0);
  run_program({.arguments = {"fsck.erofs", "--extract=" + root.string(), image}}, {});

  // What a container is given must make the same image again.
  erofs_to_tar(image, open_file(folder.path() / "tar", O_WRONLY | O_CREAT).get(), {});
  write_erofs(merge_layers({folder.path() / "tar"}, {}), folder.path() / "again", {});
  CHECK((read_file(folder.path() / "again") == read_file(image)));

  std::map<std::string, std::string> found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    std::string& detail = found[entry.path().lexically_relative(root)];
    if (entry.is_symlink()) {
      detail = ">" + fs::read_symlink(entry).string();
    } else {
      detail = entry.is_directory() ? "/" : "=" + read_file(entry);
    }
  }
  std::string text;
  for (const auto& [path, detail] : found) text.append(path).append(detail).append(" ");
  return text;
}

TEST_CASE("a later layer replaces files and merges folders") {
  CHECK(unpacked({{{"a/x", "1"}, {"a/y", "2"}, {"b/z", "3"}, {"c", "4"}},
                  {{"./a", "", EntryKind::folder},
                   {"/a/x", "5"},
                   {"b", "6"},
                   {"c", "", EntryKind::folder}}}) == "a/ a/x=5 a/y=2 b=6 c/ ");
}

TEST_CASE("a whiteout hides lower layers only, wherever it stands in its own") {
  const Layer lower{{"a/old", "1"}, {"a/sub/old", "2"}, {"b", "3"}, {"c", "4"}};
  CHECK(unpacked({lower, {{".wh.a"}, {".wh.b"}, {".wh.absent"}}}) == "c=4 ");
  CHECK(unpacked({lower, {{"a/sub/new", "5"}, {"a/.wh..wh..opq"}, {"b", "6"}, {".wh.b"}}}) ==
        "a/ a/sub/ a/sub/new=5 b=6 c=4 ");
}

TEST_CASE("a hard link keeps its content when its first name goes") {
  CHECK(unpacked({{{"a", "old"}, {"b", "./a", EntryKind::hard_link}}, {{"a", "new"}}}) ==
        "a=new b=old ");
}

TEST_CASE("paths and links in a layer stay inside the image") {
  CHECK(unpacked({{{"../../up", "1"},
                   {"lib", "/usr/lib", EntryKind::symlink},
                   {"out", "../../usr", EntryKind::symlink}},
                  {{"lib/a", "2"}, {"out/b", "3"}}}) ==
        "lib>/usr/lib out>../../usr up=1 usr/ usr/b=3 usr/lib/ usr/lib/a=2 ");
}

TEST_CASE("a damaged image becomes an archive or is refused") {
  const TemporaryFolder folder;
  const fs::path layer = folder.path() / "layer";
  const fs::path image = folder.path() / "image";
  write_layer(
      layer,
      {{"a/b/c", "1"}, {"d", "a/b/c", EntryKind::hard_link}, {"e", "a", EntryKind::symlink}});
  write_erofs(merge_layers({layer}, {}), image, {});
  const std::string whole = read_file(image);
  std::vector<size_t> in_use;
  for (size_t offset = 0; offset < whole.size(); ++offset) {
    if (whole[offset] != 0) in_use.push_back(offset);
  }

  int refused = 0;
  check_property([&] {
    std::string damaged = whole;
    damaged[*rc::gen::elementOf(in_use)] = *rc::gen::arbitrary<char>();
    write_file(image, damaged);
    try {
      erofs_to_tar(image, open_file("/dev/null", O_WRONLY).get(), {});
    } catch (const DamagedData&) {
      ++refused;
    }
  });
  CHECK(refused > 0);
}

TEST_CASE("an image holds no device nodes") {
  CHECK(unpacked({{{"dev/pmem2", "", EntryKind::device}}}) == "dev/ ");
}

TEST_CASE("folders and files may span blocks, or be empty") {
  Layer layer;
  std::string expected;
  for (int index = 1000; index < 1400; ++index) {
    const std::string name = std::to_string(index) + std::string(index % 200, 'n');
    const std::string content(index % 100 == 0 ? 4096 + index - 1100 : index % 3, 'c');
    layer.push_back({name, content});
    expected.append(name).append("=").append(content).append(" ");
  }
  CHECK((unpacked({{}, layer}) == expected));
}

TEST_CASE("a layer that makes no sense is refused by its member") {
  const auto refuses = [](const Layer& layer, const char* message) {
    CHECK_THROWS_WITH_AS(unpacked({layer}), message, DamagedData);
  };
  refuses({{"a", "a", EntryKind::symlink}, {"a/b"}}, "layer 1, a/b: its links form a loop");
  refuses({{"a"}, {"a/b"}}, "layer 1, a/b: a is not a folder");
  refuses({{"a/b"}, {"a/c", "a", EntryKind::hard_link}},
          "layer 1, a/c: it is a hard link to a, which is not a file");
}

}  // namespace
}  // namespace reprise
