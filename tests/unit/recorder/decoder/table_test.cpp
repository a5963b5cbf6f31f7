#include <doctest/doctest.h>

#include <fstream>
#include <set>
#include <sstream>
#include <tuple>

#include "recorder/decoder/default_plan.h"
#include "recorder/decoder/signature.h"

namespace reprise {
namespace {

// Checks the table against each "#define __NR_name number" of a kernel header, and counts them.
int check_against_header(Abi abi, const std::string& name) {
  std::ifstream header("/usr/include/x86_64-linux-gnu/asm/" + name);
  int count = 0;
  for (std::string line; std::getline(header, line);) {
    std::string directive;
    std::string macro;
    int32_t number = 0;
    if (!(std::istringstream(line) >> directive >> macro >> number)) continue;
    // Headers newer than the guest's kernel know more calls.
    if (!macro.starts_with("__NR_") || number > 462 || macro == "__NR_uprobe") continue;
    const Signature* call = find_syscall(abi, number);
    REQUIRE_MESSAGE(call != nullptr, macro);
    CHECK("__NR_" + std::string(call->name) == macro);
    ++count;
  }
  return count;
}

using Readings = std::set<std::tuple<int, CaptureKind, int>>;

Readings readings(Abi abi, int32_t number) {
  Readings found;
  for (const CaptureRule& rule : default_capture_rules()) {
    if (rule.abi == abi && rule.number == number) {
      found.emplace(rule.argument, rule.kind, rule.operand);
    }
  }
  return found;
}

TEST_CASE("the syscall table agrees with the kernel's headers") {
  CHECK(check_against_header(Abi::x86_64, "unistd_64.h") > 360);
  CHECK(check_against_header(Abi::i386, "unistd_32.h") > 430);
}

TEST_CASE("each number in the syscall table finds its own call, and no other number finds one") {
  for (const SyscallFamily& family : syscall_families()) {
    for (const Signature& call : family.calls) {
      INFO(std::string(call.name));
      if (call.x86_64 != no_number) CHECK(find_syscall(Abi::x86_64, call.x86_64) == &call);
      if (call.i386 != no_number) CHECK(find_syscall(Abi::i386, call.i386) == &call);
      CHECK(family_of(call) == family.name);
    }
  }
  // The host's headers may be older than the guest's kernel. From 424 on, both ABIs have each call
  // under one number.
  for (int32_t number = 424; number <= 462; ++number) {
    const Signature* call = find_syscall(Abi::x86_64, number);
    REQUIRE_MESSAGE(call != nullptr, number);
    REQUIRE_MESSAGE(find_syscall(Abi::i386, number) != nullptr, number);
    CHECK(find_syscall(Abi::i386, number)->name == call->name);
  }
  for (const int32_t unknown : {-1, 336, 463, 512, socketcall_base + 1}) {
    CHECK(find_syscall(Abi::x86_64, unknown) == nullptr);
  }
}

TEST_CASE("a path starts from a directory parameter, and each of those starts a path") {
  for (const SyscallFamily& family : syscall_families()) {
    for (const Signature& call : family.calls) {
      std::set<size_t> directories;
      std::set<size_t> starts;
      for (size_t i = 0; i < call.parameters.size(); ++i) {
        const auto [type, operand, symbols] = call.parameters[i];
        if (type == ParameterType::directory) directories.insert(i);
        if (type == ParameterType::path && operand != no_operand) CHECK(operand + 1 == i);
        if (type == ParameterType::path && operand != no_operand) starts.insert(operand);
      }
      CHECK_MESSAGE(directories == starts, std::string(call.name));
    }
  }
}

TEST_CASE("the default plan captures each argument at most once in each way") {
  std::set<std::tuple<Abi, int32_t, uint8_t, CaptureKind>> seen;
  for (const CaptureRule& rule : default_capture_rules()) {
    CHECK(seen.emplace(rule.abi, rule.number, rule.argument, rule.kind).second);
  }
}

TEST_CASE("the default plan follows each ABI") {
  using enum CaptureKind;
  const Readings execve = {{0, string, no_operand},
                           {0, path_base, no_operand},
                           {0, resolved_file, no_operand},
                           {1, string_list, no_operand}};
  CHECK(readings(Abi::x86_64, 59) == execve);
  CHECK(readings(Abi::i386, 11) == execve);
  CHECK(readings(Abi::x86_64, 35) == Readings{{0, struct_in, 16}});  // nanosleep
  CHECK(readings(Abi::i386, 162) == Readings{{0, struct_in, 8}});
  CHECK(readings(Abi::i386, 90) == Readings{{0, struct_in, 24}});  // the old mmap
  CHECK(readings(Abi::i386, 102) == Readings{{1, socketcall, no_operand}});
  CHECK(readings(Abi::i386, socketcall_base + 3) ==  // connect
        Readings{{0, descriptor, no_operand}, {1, sized_in, 2}});
}

}  // namespace
}  // namespace reprise
