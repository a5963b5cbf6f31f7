// The patterns of a policy's rules. Both kinds work on bytes, in time that is linear in the text.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/perimeter/policy/links.h"

namespace re2 {
class RE2;
}

namespace reprise {

// A regular expression in RE2's syntax, which may match anywhere.
class TextPattern {
 public:
  // Throws InputError, with the cause alone.
  explicit TextPattern(const std::string& expression);

  bool matches(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> expression_;
};

// An absolute path and all under it, by spelling alone. `*` and `?` stay within a name, and `**` is
// any folders.
class PathGlob {
 public:
  explicit PathGlob(const std::string& glob);

  bool matches(std::string_view path) const;
  bool lies_under(std::string_view folder) const;

 private:
  std::string prefix_;  // up to the first wildcard; without a final slash if there is none
  std::optional<TextPattern> whole_;
  std::optional<TextPattern> holders_;  // its leading names, from the first wildcard on
};

// A rule's path: what its glob spells, and the places to which links lead that.
class PathPattern {
 public:
  // Throws InputError, with the cause alone.
  explicit PathPattern(std::string_view text);

  // Follows each link that a name of the glob stands for. Like `find -H`, it does not follow one
  // that merely lies under what it names, and neither does `**`.
  void follow(const Links& links);

  bool matches(std::string_view path) const;

  // Whether moving this folder could move something that matches.
  bool lies_under(std::string_view folder) const;

  // Whether it has followed this link, so that to change the link changes what it names.
  bool leads_through(std::string_view link) const { return followed_.contains(link); }

 private:
  template <typename Test>
  bool any_branch_above(std::string_view path, const Test& test) const;

  std::string text_;
  PathGlob spelled_;
  // Each is where a link has led, with the offset in `text_` of what remains. The root is "".
  std::multimap<std::string, size_t, std::less<>> branches_;
  std::map<size_t, PathGlob> remainders_;  // by offset
  Links::Paths followed_;
};

bool any_matches(const std::vector<PathPattern>& patterns, std::string_view path);

}  // namespace reprise
