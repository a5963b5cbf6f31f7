// One HTML file that holds its style, its script and its data.
//
// The data is in named parts, each JSON that is deflated and in base64. So no text of a trace is
// ever markup, and the script unpacks a part only when it is needed.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "recorder/output/output_file.h"
#include "tools/view/assets.h"

namespace reprise {

class Page {
 public:
  Page(const OutputDestination& destination, const Assets& assets);

  // Makes every string of the part `printable` first.
  void add(std::string_view name, nlohmann::ordered_json part);

  void finish();

 private:
  OutputFile output_;
};

// A path as one word of a command that a person pastes into a shell.
std::string shell_word(const std::filesystem::path& path);

}  // namespace reprise
