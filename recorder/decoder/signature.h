// What Linux 6.12's syscalls are called and what they take. The rows are in table/; the capture
// plan and the decoder both come from them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "recorder/decoder/symbols.h"
#include "recorder/syscalls/capture_plan.h"

namespace reprise {

// N is the parameter's operand. A word is 8 bytes on x86-64 and 4 on i386.
enum class ParameterType : uint8_t {
  unused,
  // Held in the register.
  integer,         // a signed 32-bit number
  size,            // an unsigned word
  offset,          // a signed word
  offset64,        // a signed 64-bit number; on i386 its upper half is in the next register
  hex,             // a word
  pointer,         // to something that is not captured
  named,           // 32 bits of flags, or a constant
  mode,            // a file's type and permissions
  creation_mode,   // the same, but only if the open flags in argument N create a file
  signal,          // its number
  clone_flags,     // with a signal in the lowest byte
  fcntl_argument,  // of the command in argument N
  socket_option,   // of the level in argument N
  descriptor,
  directory,  // a descriptor or AT_FDCWD, which the path after it starts from
  // Pointers to what the call is given.
  path,              // from the directory in argument N, or else from the working directory
  text,              // a C string
  text_list,         // argv
  bytes,             // as many as argument N says
  address,           // a sockaddr whose size is argument N
  duration,          // a timespec of two words
  duration64,        // a timespec of two 64-bit numbers
  signal_set,        // a 64-bit sigset_t
  signal_action,     // the kernel's sigaction
  open_how,          // whose size is argument N
  clone_args,        // likewise
  words,             // the N real arguments of an old i386 call
  socket_arguments,  // the real arguments of socketcall
  // Pointers to what it gives back.
  text_out,         // as long as the result
  address_out,      // a sockaddr whose size argument N points to
  descriptor_pair,  // int[2]
  wait_status,      // int
  child_info,       // waitid's siginfo_t
  // Pointers to what it reads or writes.
  data,      // a buffer whose size is argument N
  vectors,   // as many iovec as argument N says
  message,   // a msghdr
  messages,  // an array of mmsghdr
};

struct Parameter {
  ParameterType type = ParameterType::unused;
  uint16_t operand = no_operand;
  const Symbols* symbols = nullptr;  // of a `named`
};

enum class ResultType : uint8_t { number, descriptor, address, mode };

inline constexpr int32_t no_number = -1;

struct Signature {
  int32_t x86_64 = no_number;
  int32_t i386 = no_number;
  std::string_view name;
  std::array<Parameter, 6> parameters;
  ResultType result = ResultType::number;
};

struct SyscallFamily {
  std::string_view name;
  std::span<const Signature> calls;
};

std::span<const SyscallFamily> syscall_families();

// Null for a call that the ABI does not have.
const Signature* find_syscall(Abi abi, int32_t number);
const Signature* find_syscall(Abi abi, std::string_view name);

// Its name in its ABI, or syscall_0x1f4 for a number that has none.
std::string call_name(Abi abi, int32_t number);

// The call that i386's socketcall makes, given its first argument, or null.
const Signature* find_socketcall(uint64_t operation);

// "file", "process", "network" or "other"; empty for a signature that is not the table's.
std::string_view family_of(const Signature& signature);

constexpr uint16_t word_bytes(Abi abi) {
  return abi == Abi::i386 ? 4 : 8;
}

}  // namespace reprise
