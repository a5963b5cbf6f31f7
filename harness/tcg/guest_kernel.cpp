#include "harness/tcg/guest_kernel.h"

#include <bpf/btf.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "recorder/codec/text.h"
#include "recorder/system/errors.h"

namespace reprise::tcg {
namespace {

using namespace std::string_view_literals;

// Functions start with ENDBR64, or with the NOP that the kernel puts in its place. Those that can
// be traced have ftrace's NOP next.
constexpr std::array landing_pads = {"\xf3\x0f\x1e\xfa"sv, "\x66\x0f\x1f\x00"sv};
constexpr std::string_view ftrace_nop = "\x0f\x1f\x44\x00\x00"sv;

// See rdtsc_bytes. None of these functions takes an argument in RAX or RDX.
constexpr std::string_view read_clock = "\x0f\x31\x66\x90"sv;
constexpr std::array timed_functions = {"do_syscall_64", "do_int80_emulation", "do_fast_syscall_32",
                                        "syscall_exit_to_user_mode"};

// The remedy for the TLB race (docs/design.md): INVLPG [RSI], where these clear a page's accessed
// bit.
constexpr std::string_view flush_page = "\x0f\x01\x3e\x66\x90"sv;
constexpr std::array ageing_functions = {"ptep_clear_flush_young", "ptep_test_and_clear_young",
                                         "pmdp_test_and_clear_young", "pudp_test_and_clear_young"};

[[noreturn]] void unsupported(std::string_view cause) {
  throw HostError(fmt::format("Reprise does not support this guest kernel: {}", cause));
}

uint64_t address_of(const SymbolTable& symbols, std::string_view name) {
  const auto found = symbols.find(name);
  if (found == symbols.end() || found->second == 0) {
    unsupported(fmt::format("it has no symbol {}", name));
  }
  return found->second;
}

// Looks into anonymous structs and unions too.
std::optional<uint64_t> find_member(const btf* types, const btf_type* holder,
                                    std::string_view name) {
  for (uint32_t i = 0; btf_is_composite(holder) && i < btf_vlen(holder); ++i) {
    const btf_member& member = btf_members(holder)[i];
    const uint64_t offset = btf_member_bit_offset(holder, i) / 8;
    if (btf__name_by_offset(types, member.name_off) == name) return offset;
    if (member.name_off != 0) continue;
    if (const auto inner = find_member(types, btf__type_by_id(types, member.type), name)) {
      return offset + *inner;
    }
  }
  return std::nullopt;
}

uint64_t offset_of(const btf* types, std::string_view path) {
  const size_t dot = path.find('.');
  const int id =
      btf__find_by_name_kind(types, std::string(path.substr(0, dot)).c_str(), BTF_KIND_STRUCT);
  const auto offset =
      id > 0 ? find_member(types, btf__type_by_id(types, id), path.substr(dot + 1)) : std::nullopt;
  if (!offset) unsupported(fmt::format("it has no member {}", path));
  return *offset;
}

bool is_member(const KernelFact& fact) {
  return fact.name.find('.') != std::string_view::npos;
}

class Function {
 public:
  Function(std::span<char> ram, const SymbolTable& symbols, std::string_view name) : name_(name) {
    const uint64_t physical = address_of(symbols, name) - kernel_map_base;
    if (physical > ram.size() - prologue_bytes) unsupported(fmt::format("{} is not in RAM", name));
    code_ = ram.subspan(physical, prologue_bytes);
  }

  size_t landing_pad_bytes() const {
    return std::ranges::any_of(landing_pads, [&](auto pad) { return text().starts_with(pad); }) ? 4
                                                                                                : 0;
  }

  std::string_view text() const { return {code_.data(), code_.size()}; }

  void write(size_t offset, std::string_view code, bool expected) const {
    if (!expected) unsupported(fmt::format("{} starts with {}", name_, to_hex(text())));
    code.copy(&code_[offset], code.size());
  }

 private:
  static constexpr size_t prologue_bytes = 16;
  std::string_view name_;
  std::span<char> code_;
};

}  // namespace

std::vector<std::string> wanted_symbols() {
  std::vector<std::string> names(ageing_functions.begin(), ageing_functions.end());
  for (const KernelFact& fact : kernel_facts) {
    if (!is_member(fact)) names.emplace_back(fact.name);
  }
  return names;
}

KernelLayout describe_kernel(const std::filesystem::path& vmlinux, const SymbolTable& symbols) {
  const std::unique_ptr<btf, void (*)(btf*)> types(btf__parse_elf(vmlinux.c_str(), nullptr),
                                                   btf__free);
  if (!types) unsupported("it has no BTF");
  KernelLayout layout{};
  for (const KernelFact& fact : kernel_facts) {
    layout.*fact.value =
        is_member(fact) ? offset_of(types.get(), fact.name) : address_of(symbols, fact.name);
  }
  return layout;
}

void patch_kernel(std::span<char> ram, const SymbolTable& symbols, const Faults& faults) {
  for (const char* name : timed_functions) {
    const Function function(ram, symbols, name);
    function.write(0, read_clock, function.landing_pad_bytes() == read_clock.size());
  }
  if (faults.tlb_race) return;
  for (const char* name : ageing_functions) {
    const Function function(ram, symbols, name);
    const size_t offset = function.landing_pad_bytes();
    function.write(offset, flush_page, function.text().substr(offset).starts_with(ftrace_nop));
  }
}

}  // namespace reprise::tcg
