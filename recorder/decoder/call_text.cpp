#include "recorder/decoder/call_text.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>

#include <vector>

#include "recorder/decoder/socket_address.h"
#include "recorder/decoder/structures.h"
#include "recorder/decoder/values.h"

namespace reprise {
namespace {

constexpr size_t shown_data_bytes = 64;

bool is_incomplete(const Capture& capture) {
  return capture.cut || capture.unreadable;
}

std::string string_text(const Capture& capture) {
  return quoted_text(capture.bytes, is_incomplete(capture));
}

std::string data_text(const Capture& capture) {
  return quoted_text(std::string_view(capture.bytes).substr(0, shown_data_bytes),
                     is_incomplete(capture) || capture.bytes.size() > shown_data_bytes);
}

// getcwd counts the NUL in its result, and readlink has none.
std::string link_text(const Capture& capture) {
  return quoted_text(capture.bytes.substr(0, capture.bytes.find('\0')), is_incomplete(capture));
}

std::string list_text(const Capture& capture) {
  std::vector<std::string> items;
  for (std::string_view left = capture.bytes; !left.empty();) {
    const std::string_view item = left.substr(0, left.find('\0'));
    items.push_back(quoted_text(item, item.size() == left.size()));
    left.remove_prefix(std::min(item.size() + 1, left.size()));
  }
  if (is_incomplete(capture)) items.emplace_back("...");
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string address_text(const Capture& capture) {
  return SocketAddress(capture.bytes).text();
}

// One argument of a call. Its text is empty if it is to be left out.
class Argument {
 public:
  Argument(const DecodedCall& call, size_t index)
      : call_(&call),
        index_(index),
        parameter_(call.signature().parameters[index]),
        word_(call.argument(index)) {}

  std::string text() const;

 private:
  Abi abi() const { return call_->raw().abi; }
  int32_t integer() const { return static_cast<int32_t>(word_); }
  int32_t operand() const { return static_cast<int32_t>(call_->argument(parameter_.operand)); }
  std::string named(const Symbols& symbols) const {
    return symbols_text(symbols, static_cast<uint32_t>(word_));
  }

  // What it points to or, if that was not captured, the pointer.
  std::string pointee(CaptureKind kind, std::string (*write)(const Capture&)) const {
    const Capture* capture = call_->capture(index_, kind);
    const bool missing = capture == nullptr || (capture->unreadable && capture->bytes.empty());
    return missing ? pointer_text(word_) : write(*capture);
  }
  std::string pointee(CaptureKind kind, std::string (*write)(const Fields&)) const {
    const Capture* capture = call_->capture(index_, kind);
    const bool missing = capture == nullptr || capture->unreadable || capture->bytes.empty();
    return missing ? pointer_text(word_) : write({capture->bytes, abi()});
  }

  std::string offset64() const;
  std::string creation_mode() const;
  std::string clone_flags() const;
  std::string fcntl_argument() const;
  std::string socket_option() const;
  std::string descriptor() const;
  std::string directory() const;
  std::string wait_status() const;
  std::string message(CaptureKind kind) const;

  const DecodedCall* call_;
  size_t index_;
  Parameter parameter_;
  uint64_t word_;
};

std::string Argument::text() const {
  using Type = ParameterType;
  using Kind = CaptureKind;
  // clang-format off
  switch (parameter_.type) {
    case Type::unused:           return {};
    case Type::integer:          return std::to_string(integer());
    case Type::size:             return std::to_string(word_);
    case Type::offset:           return std::to_string(signed_word(word_, abi()));
    case Type::offset64:         return offset64();
    case Type::hex:              return hex_text(word_);
    case Type::named:            return named(*parameter_.symbols);
    case Type::mode:             return mode_text(word_);
    case Type::creation_mode:    return creation_mode();
    case Type::signal:           return signal_text(integer());
    case Type::clone_flags:      return clone_flags();
    case Type::fcntl_argument:   return fcntl_argument();
    case Type::socket_option:    return socket_option();
    case Type::descriptor:       return descriptor();
    case Type::directory:        return directory();
    case Type::path:
    case Type::text:             return pointee(Kind::string, string_text);
    case Type::text_list:        return pointee(Kind::string_list, list_text);
    case Type::bytes:            return pointee(Kind::sized_in, data_text);
    case Type::address:          return pointee(Kind::sized_in, address_text);
    case Type::duration:         return pointee(Kind::struct_in, duration_text);
    case Type::duration64:       return pointee(Kind::struct_in, duration64_text);
    case Type::signal_set:       return pointee(Kind::struct_in, signal_set_text);
    case Type::signal_action:    return pointee(Kind::struct_in, signal_action_text);
    case Type::open_how:         return pointee(Kind::sized_in, open_how_text);
    case Type::clone_args:       return pointee(Kind::sized_in, clone_args_text);
    case Type::text_out:         return pointee(Kind::result_out, link_text);
    case Type::address_out:      return pointee(Kind::sized_out, address_text);
    case Type::descriptor_pair:  return pointee(Kind::struct_out, descriptor_pair_text);
    case Type::wait_status:      return wait_status();
    case Type::child_info:       return pointee(Kind::struct_out, child_info_text);
    case Type::data:             return pointee(Kind::data, data_text);
    case Type::vectors:          return pointee(Kind::vector_data, data_text);
    case Type::message:          return message(Kind::message_data);
    case Type::messages:         return message(Kind::messages_data);
    case Type::pointer:
    case Type::words:
    case Type::socket_arguments: break;
  }
  // clang-format on
  return pointer_text(word_);
}

std::string Argument::offset64() const {
  const uint64_t upper = abi() == Abi::i386 ? call_->argument(index_ + 1) << 32U : 0;
  return std::to_string(static_cast<int64_t>(upper | word_));
}

std::string Argument::creation_mode() const {
  const bool creates = (operand() & O_CREAT) != 0 || (operand() & O_TMPFILE) == O_TMPFILE;
  return creates ? mode_text(word_) : "";
}

std::string Argument::clone_flags() const {
  const int32_t signal = integer() & CSIGNAL;
  const uint32_t options = static_cast<uint32_t>(word_) - signal;
  if (options == 0) return signal_text(signal);
  return symbols_text(symbols::clone_options, options) +
         (signal == 0 ? "" : "|" + signal_text(signal));
}

std::string Argument::fcntl_argument() const {
  switch (operand()) {
    case F_GETFD:
    case F_GETFL:
    case F_GETOWN:
    case F_GETPIPE_SZ:
      return {};
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
    case F_SETOWN:
    case F_SETPIPE_SZ:
      return std::to_string(integer());
    case F_SETFD:
      return named(symbols::close_on_exec);
    case F_SETFL:
      return named(symbols::open_flags);
    default:
      return hex_text(word_);
  }
}

std::string Argument::socket_option() const {
  if (operand() == SOL_SOCKET) return named(symbols::socket_options);
  if (operand() == SOL_IP) return named(symbols::ip_options);
  if (operand() == SOL_IPV6) return named(symbols::ipv6_options);
  if (operand() == SOL_TCP) return named(symbols::tcp_options);
  return std::to_string(integer());
}

std::string Argument::descriptor() const {
  return descriptor_text(integer(), call_->captured(index_, CaptureKind::descriptor));
}

// In every call, a directory's path is the next argument.
std::string Argument::directory() const {
  const auto base = call_->captured(index_ + 1, CaptureKind::path_base);
  if (integer() != AT_FDCWD) return descriptor_text(integer(), base);
  return base ? fmt::format("AT_FDCWD<{}>", escaped_text(*base)) : "AT_FDCWD";
}

std::string Argument::wait_status() const {
  // With WNOHANG and no news, the call leaves the status as it was.
  if (call_->raw().result == 0) return pointer_text(word_);
  return pointee(CaptureKind::struct_out, wait_status_text);
}

std::string Argument::message(CaptureKind kind) const {
  const Capture* data = call_->capture(index_, kind);
  if (data == nullptr) return pointer_text(word_);
  const auto name = call_->captured(index_, CaptureKind::message_name);
  return fmt::format("{{msg_name={}, msg_iov={}}}", name ? SocketAddress(*name).text() : "NULL",
                     data_text(*data));
}

std::string result_text(const DecodedCall& call) {
  const std::optional<int64_t> result = call.raw().result;
  if (!result) return "?";
  if (const auto error = error_of(*result)) {
    // The program never sees a result that asks for a restart.
    const bool hidden = error->name.starts_with("ERESTART");
    return fmt::format("{} {} ({})", hidden ? "?" : "-1", error->name, error->meaning);
  }
  switch (call.signature().result) {
    case ResultType::descriptor:
      return descriptor_text(static_cast<int32_t>(*result), call.result_name());
    case ResultType::address:
      return hex_text(*result);
    case ResultType::mode:
      return mode_text(*result);
    case ResultType::number:
      break;
  }
  return std::to_string(*result);
}

}  // namespace

std::string arguments_text(const DecodedCall& call) {
  const Signature& signature = call.signature();
  std::string text;
  for (size_t index = 0; index < signature.parameters.size(); ++index) {
    const std::string argument = Argument(call, index).text();
    if (!argument.empty()) text.append(text.empty() ? "" : ", ").append(argument);
  }
  const bool is_socketcall = !signature.name.empty() && signature.name != call.name();
  return is_socketcall ? fmt::format("{}({})", signature.name, text) : text;
}

std::string call_text(const DecodedCall& call) {
  return fmt::format("{}({}) = {}", call.name(), arguments_text(call), result_text(call));
}

}  // namespace reprise
