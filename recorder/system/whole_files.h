// Files for the user, which appear whole or not at all.
//
// A file is written without a name, so that a process that is killed leaves nothing. On a file
// system that cannot do that, such as NFS, it has a hidden name meanwhile.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <list>
#include <map>
#include <string>
#include <string_view>

#include "recorder/system/descriptor.h"

namespace reprise {

// One file that is being written. A failure is a HostError that names its path.
class DraftFile {
 public:
  // `folder` exists, and is on the file system that `path` will be on.
  DraftFile(std::filesystem::path path, const std::filesystem::path& folder, mode_t mode);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  void write(std::string_view bytes);
  void copy_from(const std::filesystem::path& source);
  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return file_.get(); }

 private:
  friend class WholeFiles;

  // Gives it a hidden name, and closes it.
  void park();

  // Both return false, with errno set, if they fail. `link_to` fails if the name is taken.
  bool link_to(const std::filesystem::path& name) const;
  bool move_into_place();

  std::filesystem::path path_;
  std::filesystem::path folder_;
  std::filesystem::path hidden_;  // its name so far, if it has one
  Descriptor file_;
};

// Files, folders and links that appear together. Nothing at their paths changes before `commit`.
// What is at a path is replaced, and never written through.
class WholeFiles {
 public:
  // The draft can be written until the next one is added.
  DraftFile& add_file(const std::filesystem::path& path, mode_t mode = 0666);
  void add_link(const std::filesystem::path& path, const std::string& target);

  // Add it before what it holds. A folder that is there already is left as it is.
  void add_folder(const std::filesystem::path& path, mode_t mode = 0777);

  // Adds those of the folders on the way to `path` that are missing. Links to folders are followed.
  void add_parents(const std::filesystem::path& path);

  // All that takes room on the disk is done before anything is replaced, and undone if it fails.
  void commit();

 private:
  struct Folder {
    mode_t mode;
    std::filesystem::path existing_parent;
  };
  class Changes;

  std::filesystem::path existing_parent(const std::filesystem::path& path) const;
  void flush() const;

  std::map<std::filesystem::path, Folder> folders_;  // a folder precedes those within it
  std::map<std::filesystem::path, std::string> links_;
  std::list<DraftFile> files_;
};

void write_whole_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace reprise
