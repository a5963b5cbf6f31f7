#include "replay/inspect/bundle.h"

#include <doctest/doctest.h>
#include <sys/stat.h>

#include "recorder/codec/message.h"
#include "recorder/schema/protocol.capnp.h"
#include "recorder/system/files.h"
#include "tests/unit/support/temporary_folder.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

std::string piece(std::string_view path, uint32_t mode, std::string_view bytes = "") {
  return write_message<wire::Piece>([&](wire::Piece::Builder out) {
    out.setPath(as_data(path));
    out.setMode(mode);
    out.setBytes(as_data(bytes));
  });
}

std::string folder(std::string_view path) {
  return piece(path, S_IFDIR | 0755);
}

std::string file(std::string_view path) {
  return piece(path, S_IFREG | 0644, "new");
}

std::string link(std::string_view path, std::string_view target) {
  return piece(path, S_IFLNK | 0777, target);
}

TEST_CASE("a bundle with a path that is not inside its own folders is damaged") {
  const std::string start = folder("") + folder("a") + link("l", "a");
  CHECK_NOTHROW(Bundle(start + file("a/b")));
  using namespace std::string_view_literals;
  for (const std::string_view path :
       {"../x"sv, ".."sv, "/x"sv, "a/../../x"sv, "a/.."sv, "a/"sv, "a//b"sv, "."sv, ""sv, "l/x"sv,
        "l"sv, "unknown/x"sv, "..\0x"sv}) {
    CHECK_THROWS_AS(Bundle(start + file(path)), DamagedData);
  }
  CHECK_THROWS_AS(Bundle(file("x")), DamagedData);
  CHECK_THROWS_AS(Bundle(file("") + file("x")), DamagedData);
  CHECK_THROWS_AS(Bundle(piece("", 0, "content")), DamagedData);
}

TEST_CASE("a bundle that is cut short within a piece is damaged") {
  const std::string whole = file("");
  for (size_t size = 0; size < whole.size(); ++size) {
    CHECK_THROWS_AS(Bundle(whole.substr(0, size)), DamagedData);
  }
}

TEST_CASE("only links that cannot lead outside are kept") {
  const auto kept = [](std::string_view target) {
    return Bundle(folder("") + folder("a") + link("a/up", "..") + link("a/l", target))
        .skipped()
        .empty();
  };
  for (const char* target : {"x", "./x/y", "..", "../x", "up/a"}) CHECK(kept(target));
  for (const char* target : {"/x", "../..", "up/..", "x/../../..", ""}) CHECK(!kept(target));
  CHECK(Bundle(link("", "x")).file_count() == 0);
}

TEST_CASE("a link in the destination is replaced only when forced, and never followed") {
  const TemporaryFolder outside;
  const TemporaryFolder target;
  write_file(outside.path() / "x", "old");
  fs::create_symlink(outside.path(), target.path() / "d");
  fs::create_symlink(outside.path() / "x", target.path() / "f");
  const Bundle bundle(folder("") + file("a") + folder("d") + file("d/x") + file("f"));

  CHECK_THROWS_AS(bundle.write(target.path(), false), InputError);
  CHECK(!fs::exists(target.path() / "a"));
  bundle.write(target.path(), true);
  CHECK(read_file(target.path() / "d/x") == "new");
  CHECK(read_file(target.path() / "f") == "new");
  CHECK(read_file(outside.path() / "x") == "old");
}

TEST_CASE("a bundle of too many files is refused") {
  std::string pieces = folder("");
  for (size_t i = 0; i < max_bundle_entries; ++i) pieces += file(std::to_string(i));
  CHECK_THROWS_AS(Bundle{pieces}, InputError);
}

}  // namespace
}  // namespace reprise
