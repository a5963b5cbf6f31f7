#include "harness/guest/keyboard.h"

#include "harness/guest/emulator.h"

namespace reprise::guest {

void Keyboard::send(std::string_view keys, GuestNs wait) {
  const KeysHeader header{keys.size(), wait};
  std::string request(reinterpret_cast<const char*>(&header), sizeof header);
  requests_.add(request.append(keys), false);
  ++answers_owed_;
}

void Keyboard::listen() {
  Output news;
  answers_.pass_all(news);
  for (const char byte : news.kept) {
    if (std::exchange(answer_is_whole_, byte == end_of_answer)) answer_.clear();
    if (answer_is_whole_) {
      answers_owed_ -= answers_owed_ > 0 ? 1 : 0;
    } else if (answer_.size() < kept_output_bytes) {
      answer_ += byte;
    }
  }
}

Output Keyboard::screen() const {
  const std::string text = answer_.substr(answer_.find('\n') + 1);
  return {text, text.size()};
}

uint64_t Keyboard::untyped_bytes() const {
  return std::strtoull(answer_.c_str(), nullptr, 10);
}

}  // namespace reprise::guest
