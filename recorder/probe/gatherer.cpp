#include "recorder/probe/gatherer.h"

namespace reprise {
namespace {

constexpr uint64_t max_vectors = 1024;  // UIO_MAXIOV
constexpr size_t string_piece_bytes = 256;

// struct msghdr and struct mmsghdr in words, which is the same in both ABIs.
constexpr uint64_t name_word = 0;
constexpr uint64_t name_size_word = 1;
constexpr uint64_t vectors_word = 2;
constexpr uint64_t vector_count_word = 3;
constexpr uint64_t moved_word = 7;
constexpr uint64_t mmsghdr_words = 8;

}  // namespace

void Gatherer::append(std::string_view piece) {
  const size_t room = max_bytes_ - capture_.bytes.size();
  capture_.bytes += piece.substr(0, room);
  capture_.cut = piece.size() > room;
}

uint64_t Gatherer::integer(GuestAddress address, size_t size_bytes) {
  uint64_t value = 0;
  for (size_t done = 0; done < size_bytes && open();) {
    const std::string_view piece = cpu_.user_bytes(address + done, size_bytes - done);
    capture_.unreadable = piece.empty();
    done += piece.copy(reinterpret_cast<char*>(&value) + done, piece.size());
  }
  return open() ? value : 0;
}

void Gatherer::bytes(GuestAddress address, uint64_t size_bytes) {
  const uint64_t kept_bytes = std::min(size_bytes, max_bytes_ - capture_.bytes.size());
  for (uint64_t done = 0; done < kept_bytes && open();) {
    const std::string_view piece = cpu_.user_bytes(address + done, kept_bytes - done);
    capture_.unreadable = piece.empty();
    capture_.bytes += piece;
    done += piece.size();
  }
  if (open()) capture_.cut = size_bytes > kept_bytes;
}

void Gatherer::sized_by(GuestAddress address, GuestAddress size) {
  bytes(address, integer(size, sizeof(uint32_t)));
}

void Gatherer::string(GuestAddress address) {
  while (open()) {
    const std::string_view piece = cpu_.user_bytes(address, string_piece_bytes);
    const size_t end = piece.find('\0');
    capture_.unreadable = piece.empty();
    append(piece.substr(0, end));
    if (end != std::string_view::npos) return;
    address = address + piece.size();
  }
}

void Gatherer::string_list(GuestAddress array) {
  for (uint64_t i = 0; const uint64_t next = word(array, i); ++i) {
    string({next});
    if (open()) append({"\0", 1});
  }
}

void Gatherer::vectors(GuestAddress array, uint64_t count, uint64_t moved_bytes) {
  for (uint64_t i = 0; i < std::min(count, max_vectors) && moved_bytes > 0 && open(); ++i) {
    const GuestAddress start{word(array, 2 * i)};
    const uint64_t size_bytes = std::min(word(array, 2 * i + 1), moved_bytes);
    bytes(start, size_bytes);
    moved_bytes -= size_bytes;
  }
}

void Gatherer::message(GuestAddress header, uint64_t moved_bytes) {
  const GuestAddress array{word(header, vectors_word)};
  vectors(array, word(header, vector_count_word), moved_bytes);
}

void Gatherer::messages(GuestAddress array, uint64_t count) {
  for (uint64_t i = 0; i < std::min(count, max_vectors) && open(); ++i) {
    const GuestAddress header = array + i * mmsghdr_words * word_bytes_;
    message(header, integer(header + moved_word * word_bytes_, sizeof(uint32_t)));
  }
}

void Gatherer::message_name(GuestAddress header) {
  if (const GuestAddress name{word(header, name_word)}) {
    sized_by(name, header + name_size_word * word_bytes_);
  }
}

}  // namespace reprise
