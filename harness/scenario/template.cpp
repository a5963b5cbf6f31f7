#include "harness/scenario/template.h"

#include <array>
#include <string_view>

#include "instruction.md.h"
#include "recorder/system/errors.h"
#include "recorder/system/whole_files.h"
#include "setup.sh.h"
#include "solve.sh.h"
#include "sort-as-text.sh.h"
#include "task.toml.h"
#include "test.sh.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

struct TemplateFile {
  std::string_view path;
  std::string_view content;
};

constexpr auto template_files = std::to_array<TemplateFile>({
    {"task.toml", embedded::task_toml},
    {"instruction.md", embedded::instruction_md},
    {"setup/setup.sh", embedded::setup_sh},
    {"tests/test.sh", embedded::test_sh},
    {"solution/solve.sh", embedded::solve_sh},
    {"wrong/sort-as-text.sh", embedded::sort_as_text_sh},
});

}  // namespace

std::vector<fs::path> write_template(const fs::path& folder, bool replace) {
  for (const TemplateFile& file : template_files) {
    const fs::path path = folder / file.path;
    std::error_code unknown;
    if (!replace && fs::exists(fs::symlink_status(path, unknown))) {
      throw InputError(path.string() + ": exists; pass --force to replace it");
    }
  }

  WholeFiles files;
  std::vector<fs::path> written;
  for (const TemplateFile& file : template_files) {
    const fs::path& path = written.emplace_back(folder / file.path);
    files.add_parents(path);
    files.add_file(path, path.extension() == ".sh" ? 0766 : 0666).write(file.content);
  }
  files.commit();
  return written;
}

}  // namespace reprise
