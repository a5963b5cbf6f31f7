// Writes a file tree as EROFS, in the plain layout that the guest can map with DAX:
//
//   block 0     the superblock
//   then        every inode in its extended form, each followed by its extended attributes
//   then        the content of every file, link and folder, each starting a block of 4 KiB
//   then        zeros up to a multiple of 2 MiB, as a pmem device requires
//
// mkfs.erofs 1.5 reads only folders, and a folder with an image's owners and capabilities takes
// root to make. The same tree always gives the same bytes here.
#pragma once

#include <filesystem>

#include "harness/store/images/file_tree.h"

namespace reprise {

void write_erofs(const FileTree& tree, const std::filesystem::path& image,
                 const Cancellation& cancellation);

}  // namespace reprise
