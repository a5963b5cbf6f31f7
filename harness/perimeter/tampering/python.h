// How Python and pytest find their modules and settings.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reprise::tampering {

// What `import NAME` finds in a folder.
struct Module {
  std::string_view folder;
  std::string_view name;
};

// None unless the file is a module, or the one that opens a package.
std::optional<Module> module_at(std::string_view path);

// A file of a Python installation.
struct LibraryFile {
  std::string_view prefix;   // the installation's, such as /usr
  std::string_view module;   // the top-level one that it belongs to
  bool is_standard = false;  // and not in site-packages
};

std::optional<LibraryFile> library_file_at(std::string_view path);

// For a file in __pycache__, its module's source. Otherwise empty.
std::string source_of_cache(std::string_view path);

bool is_standard_module(std::string_view name);

// Whether Python imports a module of this name at its start, if there is one.
bool is_start_up_hook(std::string_view name);

// pytest, what it depends on, and its common plugins.
bool is_runners_module(std::string_view name);

// Whether every pytest imports this module before any test.
bool is_imported_by_pytest(std::string_view name);

// Whether Python source has anything but comments and blank lines.
bool has_statements(std::string_view source);

// Whether a .pth file runs code, where most only name folders.
bool runs_code(std::string_view path_file);

bool is_pytest_settings_file(std::string_view name);

// Those settings in such a file that can change which tests run, or how they are judged. The
// setting `testpaths` does so only if pytest is not given any paths.
std::string deciding_pytest_settings(std::string_view text, bool is_given_paths);

}  // namespace reprise::tampering
