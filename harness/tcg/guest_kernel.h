// Finding our way around the guest's kernel, and the few instructions of it that a snapshot
// changes.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "recorder/model/episode.h"
#include "recorder/probe/kernel_layout.h"

namespace reprise::tcg {

using SymbolTable = std::map<std::string, uint64_t, std::less<>>;

// The symbols that the two functions below need.
std::vector<std::string> wanted_symbols();

// Members' offsets come from the BTF in `vmlinux`.
KernelLayout describe_kernel(const std::filesystem::path& vmlinux, const SymbolTable& symbols);

// In the RAM of a machine that has booted and is not running. Each patch first checks what it
// replaces.
void patch_kernel(std::span<char> ram, const SymbolTable& symbols, const Faults& faults);

}  // namespace reprise::tcg
