// The files that a boot needs beside those in the store. They come out the same every time.
#pragma once

#include <filesystem>

#include "harness/store/store.h"
#include "recorder/model/episode.h"

namespace reprise::vm {

// The kernel's modules, and the daemon as /init.
void write_initramfs(const Store& store, const Machine& machine, const std::filesystem::path& path);

void make_sparse_file(const std::filesystem::path& path, uint64_t size_bytes);

// Makes an empty ext4 in a sparse file.
void format_disk(const std::filesystem::path& path);

}  // namespace reprise::vm
