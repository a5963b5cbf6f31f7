// File descriptors with an owner, and whole reads and writes on them.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace reprise {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    other.close();
    return *this;
  }
  ~Descriptor() { close(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  void close() noexcept;

 private:
  int number_ = -1;
};

// All descriptors made here close on exec.
Descriptor open_file(const std::filesystem::path& path, int flags, mode_t mode = 0666);
Descriptor make_memory_file(const char* name);

struct Pipe {
  Descriptor read_end;
  Descriptor write_end;
};
Pipe make_pipe();
std::pair<Descriptor, Descriptor> make_socket_pair();

void write_all(int descriptor, std::string_view bytes);

// Reads what is there, waiting for at least one byte. Returns 0 at the end of the input.
size_t read_some(int descriptor, std::span<char> buffer);

// Fills the buffer. Returns false if the input ends first.
bool read_exactly(int descriptor, std::span<char> buffer);

std::string read_to_end(int descriptor);

}  // namespace reprise
