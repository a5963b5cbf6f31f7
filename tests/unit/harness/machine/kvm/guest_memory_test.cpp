#include "harness/machine/kvm/guest_memory.h"

#include <doctest/doctest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "recorder/digest/page_tree.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

// A child process that maps RAM and disk as QEMU does, and fills one page of each when told to.
class StandInForQemu {
 public:
  static constexpr size_t region_pages = 8;
  static constexpr size_t filled_page = 3;

  StandInForQemu() : pid_(::fork()) {
    REQUIRE(pid_ >= 0);
    if (pid_ == 0) serve();
    wait_for_stop();
  }
  StandInForQemu(const StandInForQemu&) = delete;
  StandInForQemu& operator=(const StandInForQemu&) = delete;
  ~StandInForQemu() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  pid_t pid() const { return pid_; }

  // With the letter a the first time, then with b, and so on.
  void fill() const {
    ::kill(pid_, SIGCONT);
    wait_for_stop();
  }

 private:
  static char* map_at(int descriptor, const char* name) {
    constexpr size_t size = region_pages * page_bytes;
    if (::dup2(::memfd_create(name, 0), descriptor) < 0 || ::ftruncate(descriptor, size) != 0) {
      ::_exit(1);
    }
    return static_cast<char*>(
        ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, 0));
  }

  [[noreturn]] static void serve() {
    const std::array regions{map_at(ram_descriptor, "ram"), map_at(disk_descriptor, "disk")};
    for (char letter = 'a';; ++letter) {
      ::raise(SIGSTOP);
      for (char* region : regions)
        std::fill_n(region + filled_page * page_bytes, page_bytes, letter);
    }
  }

  void wait_for_stop() const {
    int status = 0;
    ::waitpid(pid_, &status, WUNTRACED);
    REQUIRE(WIFSTOPPED(status));
  }

  pid_t pid_;
};

using LetterByPage = std::map<uint64_t, char>;

LetterByPage changed_pages(kvm::GuestMemory& memory) {
  LetterByPage pages;
  memory.give_changed([&](uint64_t number, std::string_view page) { pages[number] = page.back(); });
  return pages;
}

TEST_CASE("a kvm checkpoint gets each page once for each change") {
  const StandInForQemu qemu;
  kvm::GuestMemory memory(qemu.pid());
  CHECK(changed_pages(memory).empty());
  constexpr uint64_t page = StandInForQemu::filled_page;
  for (const char letter : {'a', 'b'}) {
    qemu.fill();
    CHECK(changed_pages(memory) == LetterByPage{{page, letter}, {first_disk_page + page, letter}});
    CHECK(changed_pages(memory).empty());
  }
}

TEST_CASE("the pages of a kvm checkpoint go to their places, and to none outside the machine") {
  const StandInForQemu qemu;
  kvm::GuestMemory memory(qemu.pid());
  const std::string page(page_bytes, 'x');
  memory.write(first_disk_page + 1, page);
  CHECK(changed_pages(memory).empty());
  kvm::GuestMemory afresh(qemu.pid());
  CHECK(changed_pages(afresh) == LetterByPage{{first_disk_page + 1, 'x'}});

  CHECK_THROWS_AS(memory.write(StandInForQemu::region_pages, page), DamagedData);
  CHECK_THROWS_AS(memory.write(2 * first_disk_page, page), DamagedData);
}

}  // namespace
}  // namespace reprise
