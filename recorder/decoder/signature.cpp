#include "recorder/decoder/signature.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "recorder/decoder/table/notation.h"

namespace reprise {
namespace {

constexpr int32_t number_limit = 512;
using Index = std::array<const Signature*, number_limit>;

// By socketcall's first argument, which counts from 1.
constexpr auto socketcall_names = std::to_array<std::string_view>(
    {"socket",     "bind",    "connect", "listen",  "accept",   "getsockname", "getpeername",
     "socketpair", "send",    "recv",    "sendto",  "recvfrom", "shutdown",    "setsockopt",
     "getsockopt", "sendmsg", "recvmsg", "accept4", "recvmmsg", "sendmmsg"});

Index index_by(int32_t Signature::* number) {
  Index index{};
  for (const SyscallFamily& family : syscall_families()) {
    for (const Signature& call : family.calls) {
      if (call.*number != no_number) index.at(call.*number) = &call;
    }
  }
  return index;
}

}  // namespace

std::span<const SyscallFamily> syscall_families() {
  static const auto families = std::to_array<SyscallFamily>({{"file", table::file_calls},
                                                             {"process", table::process_calls},
                                                             {"network", table::network_calls},
                                                             {"other", table::other_calls}});
  return families;
}

const Signature* find_syscall(Abi abi, int32_t number) {
  static const Index x86_64 = index_by(&Signature::x86_64);
  static const Index i386 = index_by(&Signature::i386);
  if (number < 0 || number >= number_limit) return nullptr;
  return (abi == Abi::i386 ? i386 : x86_64)[number];
}

const Signature* find_syscall(Abi abi, std::string_view name) {
  for (int32_t number = 0; number < number_limit; ++number) {
    const Signature* call = find_syscall(abi, number);
    if (call != nullptr && call->name == name) return call;
  }
  return nullptr;
}

std::string call_name(Abi abi, int32_t number) {
  if (const Signature* call = find_syscall(abi, number)) return std::string(call->name);
  return fmt::format("syscall_{:#x}", static_cast<uint32_t>(number));
}

const Signature* find_socketcall(uint64_t operation) {
  if (operation < 1 || operation > socketcall_names.size()) return nullptr;
  return std::ranges::find(table::network_calls, socketcall_names[operation - 1], &Signature::name);
}

std::string_view family_of(const Signature& signature) {
  const std::less<> before;
  for (const auto& [name, calls] : syscall_families()) {
    if (!before(&signature, calls.data()) && !before(&calls.back(), &signature)) return name;
  }
  return {};
}

}  // namespace reprise
