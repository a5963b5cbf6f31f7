#include "harness/policy/patterns.h"

#include <re2/re2.h>

#include <algorithm>

#include "recorder/codec/text.h"
#include "recorder/decoder/decoded_call.h"
#include "recorder/system/errors.h"
#include "recorder/system/paths.h"

namespace reprise {
namespace {

RE2::Options for_bytes() {
  RE2::Options options(RE2::Latin1);
  options.set_dot_nl(true);
  options.set_log_errors(false);
  return options;
}

std::string expression_for(std::string_view glob) {
  constexpr std::pair<std::string_view, std::string_view> wildcards[] = {
      {"/**/", "(?:/.*)?/"}, {"**", ".*"}, {"*", "[^/]*"}, {"?", "[^/]"}};
  std::string expression = "^";
  while (!glob.empty()) {
    const auto* found = std::ranges::find_if(
        wildcards, [&](const auto& wildcard) { return glob.starts_with(wildcard.first); });
    const bool plain = found == std::end(wildcards);
    expression += plain ? RE2::QuoteMeta(std::string(1, glob[0])) : std::string(found->second);
    glob.remove_prefix(plain ? 1 : found->first.size());
  }
  return expression;
}

}  // namespace

TextPattern::TextPattern(const std::string& expression)
    : expression_(std::make_shared<const RE2>(expression, for_bytes())) {
  if (!expression_->ok()) throw InputError("is no regular expression: " + expression_->error());
}

bool TextPattern::matches(std::string_view text) const {
  return RE2::PartialMatch({text.data(), text.size()}, *expression_);
}

PathPattern::PathPattern(std::string_view text) {
  if (!text.starts_with('/')) {
    throw InputError("'" + printable_line(text) + "' must start with /; /**/NAME is NAME anywhere");
  }
  const std::string glob = normal_path(text);
  prefix_ = glob == "/" ? "" : glob.substr(0, glob.find_first_of("*?"));
  const size_t wildcard = glob.find_first_of("*?");
  if (wildcard == std::string::npos) return;
  whole_.emplace(expression_for(glob) + "(?:/|$)");
  std::string holders;
  for (size_t end = wildcard; (end = glob.find('/', end + 1)) != std::string::npos;) {
    // Wherever such a folder is moved, what it holds still matches.
    if (glob.substr(0, end) == "/**") continue;
    holders += (holders.empty() ? "" : "|") + expression_for(glob.substr(0, end)) + "$";
  }
  if (!holders.empty()) holders_.emplace(holders);
}

bool PathPattern::matches(std::string_view path) const {
  if (whole_) return path.starts_with(prefix_) && whole_->matches(path);
  return path.starts_with('/') && is_within(path, prefix_);
}

bool PathPattern::lies_under(std::string_view folder) const {
  return (prefix_.size() > folder.size() && is_within(prefix_, folder)) ||
         (holders_ && holders_->matches(folder));
}

}  // namespace reprise
