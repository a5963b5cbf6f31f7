#include "recorder/system/whole_files.h"

#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "recorder/system/files.h"
#include "tests/unit/support/temporary_folder.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

// A folder with the file `old`, and a set that would replace that and add to the folder.
struct FolderToWrite {
  using Listing = std::map<std::string, std::string>;

  FolderToWrite() { write_file(root / "old", "before"); }

  void add_all(WholeFiles& files) const {
    files.add_file(root / "old").write("after");
    files.add_parents(root / "a/./b/new");
    files.add_file(root / "a/./b/new").write("new");
    files.add_link(root / "link", "old");
  }

  Listing listing() const {
    Listing all;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
      all[entry.path().lexically_relative(root)] = entry.is_directory() ? "/" : read_file(entry);
    }
    return all;
  }

  TemporaryFolder folder;
  const fs::path root = folder.path();
  const Listing untouched{{"old", "before"}};
};

int wait_status_of(const std::function<void()>& child_work) {
  const pid_t child = ::fork();
  if (child == 0) {
    child_work();
    ::_exit(0);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  return status;
}

TEST_CASE_FIXTURE(FolderToWrite, "files appear only with their commit") {
  WholeFiles files;
  add_all(files);
  CHECK((listing() == untouched));
  files.commit();
  const Listing all{
      {"a", "/"}, {"a/b", "/"}, {"a/b/new", "new"}, {"link", "after"}, {"old", "after"}};
  CHECK((listing() == all));
}

TEST_CASE_FIXTURE(FolderToWrite, "a writer that is killed leaves nothing") {
  const int status = wait_status_of([this] {
    WholeFiles files;
    add_all(files);
    std::raise(SIGKILL);
  });
  CHECK(status == SIGKILL);
  CHECK((listing() == untouched));
}

TEST_CASE_FIXTURE(FolderToWrite, "a commit that fails part of the way is undone") {
  {
    WholeFiles files;
    SUBCASE("where a file replaces a file") {
      add_all(files);
    }
    SUBCASE("where a folder does") {
      files.add_folder(root / "old");
    }
    files.add_file(root / "first");
    files.add_file(root / std::string(300, 'n'));
    CHECK_THROWS(files.commit());
  }
  CHECK((listing() == untouched));
}

TEST_CASE_FIXTURE(FolderToWrite, "a set can have more files than a process may open") {
  constexpr size_t count = 400;
  const int status = wait_status_of([this] {
    const rlimit limit{300, 300};
    ::setrlimit(RLIMIT_NOFILE, &limit);
    WholeFiles files;
    for (size_t i = 0; i < count; ++i) files.add_file(root / std::to_string(i)).write("x");
    files.commit();
  });
  CHECK(status == 0);
  Listing all = untouched;
  for (size_t i = 0; i < count; ++i) all[std::to_string(i)] = "x";
  CHECK((listing() == all));
}

}  // namespace
}  // namespace reprise
