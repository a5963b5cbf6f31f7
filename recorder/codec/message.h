// Cap'n Proto messages as bytes.
#pragma once

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <cstring>
#include <string>
#include <string_view>

#include "recorder/system/errors.h"

namespace reprise {

inline capnp::Data::Reader as_data(std::string_view bytes) {
  return {reinterpret_cast<const kj::byte*>(bytes.data()), bytes.size()};
}

inline std::string_view as_view(capnp::Data::Reader data) {
  return {reinterpret_cast<const char*>(data.begin()), data.size()};
}

inline std::string as_string(capnp::Data::Reader data) {
  return std::string(as_view(data));
}

// For enums that are stored as numbers.
template <typename Enum>
uint8_t as_number(Enum value) {
  return static_cast<uint8_t>(value);
}

template <typename Enum>
Enum as_enum(uint8_t number, Enum last) {
  if (number > as_number(last)) throw DamagedData("a value is out of its range");
  return static_cast<Enum>(number);
}

inline std::string flatten(capnp::MessageBuilder& message) {
  std::string bytes(capnp::computeSerializedSizeInWords(message) * sizeof(capnp::word), '\0');
  kj::ArrayOutputStream stream({reinterpret_cast<kj::byte*>(bytes.data()), bytes.size()});
  capnp::writeMessage(stream, message);
  return bytes;
}

template <typename Root, typename Fill>
std::string write_message(const Fill& fill) {
  capnp::MallocMessageBuilder message;
  fill(message.initRoot<Root>());
  return flatten(message);
}

// Removes the first of several messages. One that is cut short is left for read_message to refuse.
inline std::string_view take_message(std::string_view& stream) {
  const size_t words = capnp::expectedSizeInWordsFromPrefix(
      {reinterpret_cast<const capnp::word*>(stream.data()), stream.size() / sizeof(capnp::word)});
  const std::string_view message = stream.substr(0, words * sizeof(capnp::word));
  stream.remove_prefix(message.size());
  return message;
}

// Returns what `read` makes of the message's root. The bytes must start on a word, as a string's
// do. A malformed message, or one that makes `read` cover it many times over, is DamagedData.
template <typename Root, typename Read>
auto read_message(std::string_view bytes, const Read& read) {
  const size_t words = bytes.size() / sizeof(capnp::word);
  if (words < 2) throw DamagedData("a message is too short");
  capnp::ReaderOptions limits;
  limits.traversalLimitInWords = 4 * words + 1024;
  limits.nestingLimit = 16;
  try {
    capnp::FlatArrayMessageReader message(
        {reinterpret_cast<const capnp::word*>(bytes.data()), words}, limits);
    return read(message.getRoot<Root>());
  } catch (const kj::Exception& error) {
    throw DamagedData(std::string("a message is malformed: ") + error.getDescription().cStr());
  }
}

}  // namespace reprise
