#include "harness/perimeter/network/scrubber.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "recorder/codec/text.h"

namespace reprise {
namespace {

using Escapes = std::map<char, std::string>;

std::string escaped(std::string_view text, const Escapes& escapes) {
  std::string result;
  for (const char byte : text) {
    const auto found = escapes.find(byte);
    result += found != escapes.end() ? found->second : std::string(1, byte);
  }
  return result;
}

// Letters, digits and `kept` stay. `pattern` formats the number of any other byte.
Escapes by_number(std::string_view pattern, std::string_view kept) {
  Escapes escapes;
  for (int byte = 0; byte <= UINT8_MAX; ++byte) {
    if (std::isalnum(byte) != 0 || kept.find(static_cast<char>(byte)) != std::string::npos)
      continue;
    escapes[static_cast<char>(byte)] = fmt::format(fmt::runtime(pattern), byte);
  }
  return escapes;
}

// The letters that depend on the secret alone, when `before` bytes of a group of three precede it.
std::string inside_base64(std::string_view secret, size_t before) {
  const std::string encoded = to_base64(std::string(before, '\0') + std::string(secret));
  const size_t first = (8 * before + 5) / 6;
  return encoded.substr(first, 8 * (before + secret.size()) / 6 - first);
}

std::set<std::string> forms_of(std::string_view secret) {
  static const std::vector<Escapes> notations = {
      {},
      {{'"', R"(\")"}, {'\\', R"(\\)"}},
      {{'"', R"(\")"}, {'\\', R"(\\)"}, {'/', R"(\/)"}},
      {{'"', R"(\")"}, {'\\', R"(\\)"}, {'&', R"(\u0026)"}, {'<', R"(\u003c)"}, {'>', R"(\u003e)"}},
      {{'"', "&quot;"}, {'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}},
      by_number("%{:02X}", "-._~"),
      by_number("%{:02x}", "-._~"),
      by_number("%{:02X}", "-._~/"),
  };
  std::set<std::string> forms{to_hex(secret)};
  for (const Escapes& notation : notations) forms.insert(escaped(secret, notation));
  for (const size_t before : {0, 1, 2}) {
    const std::string letters = inside_base64(secret, before);
    forms.insert(
        {letters, escaped(letters, {{'+', "-"}, {'/', "_"}}), escaped(letters, {{'/', R"(\/)"}})});
  }
  return forms;
}

}  // namespace

void Scrubber::add(std::string_view secret, const std::string& replacement) {
  for (const std::string& text : forms_of(secret)) forms_.push_back({text, replacement});
  std::ranges::stable_sort(forms_, std::greater{},
                           [](const Form& form) { return form.text.size(); });
}

std::string Scrubber::feed(std::string_view bytes) {
  if (empty()) return std::string(bytes);
  held_ += bytes;
  const size_t last_line_bytes = held_.size() - (held_.rfind('\n') + 1);
  return release(held_.size() - std::min(last_line_bytes, forms_.front().text.size() - 1));
}

std::string Scrubber::finish() {
  return release(held_.size());
}

std::string Scrubber::clean(std::string_view whole) const {
  Scrubber once;
  once.forms_ = forms_;
  once.held_ = whole;
  return once.finish();
}

// A secret that starts among the first `count` bytes is all there.
std::string Scrubber::release(size_t count) {
  std::vector<size_t> found;
  found.reserve(forms_.size());
  for (const Form& form : forms_) found.push_back(held_.find(form.text));

  std::string cleaned;
  size_t position = 0;
  while (position < count) {
    const auto first = std::ranges::min_element(found);
    const size_t start = first == found.end() ? count : std::min(*first, count);
    cleaned.append(held_, position, start - position);
    position = start;
    if (start == count) break;
    const Form& form = forms_[first - found.begin()];
    cleaned += form.replacement;
    position += form.text.size();
    for (size_t index = 0; index < found.size(); ++index) {
      if (found[index] < position) found[index] = held_.find(forms_[index].text, position);
    }
  }
  held_.erase(0, position);
  return cleaned;
}

}  // namespace reprise
