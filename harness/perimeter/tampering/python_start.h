// Works out which of the agent's files Python and pytest load, for when no syscalls show it.
#pragma once

#include "harness/perimeter/tampering/machinery.h"

namespace reprise::tampering {

// Where a Python process looks for its modules.
struct PythonPaths {
  std::vector<std::string> ahead;  // of its libraries
  std::string standard_prefix = "?";
  std::vector<std::string> site_prefixes;
};

class PythonStart {
 public:
  PythonStart(const GuestFiles& files, Machinery& machinery)
      : files_(files), machinery_(machinery) {}

  // Takes each of the verifier's files, before all else.
  void note_imports(std::string_view source);

  // Those of the files that pytest is given. A folder that it searches has a slash at its end.
  std::vector<std::string> test_folders(const User& user) const;

  // Each tells the machinery if the process loads the agent's file at `path`.
  void load_into_python(const User& user, const PythonPaths& paths, const std::string& path);
  void load_into_pytest(const User& user, const std::vector<std::string>& targets,
                        const std::string& path);

 private:
  bool is_imported(const User& user, std::string_view name) const;
  std::string root_folder(const User& user, const std::string& tests) const;

  const GuestFiles& files_;
  Machinery& machinery_;
  std::set<std::string, std::less<>> imported_;  // by any of the verifier's files
};

}  // namespace reprise::tampering
