#include "harness/perimeter/policy/call_facts.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstring>

namespace reprise {
namespace {

// Padding could push anything past the cut, so for a rule that acts, a list that is cut matches.
bool argv_matches(const Capture* arguments, const Rule& rule) {
  if (arguments == nullptr) return false;
  if (arguments->cut && rule.effect > Effect::warn) return true;
  std::string line = arguments->bytes.substr(0, arguments->bytes.size() - (arguments->cut ? 0 : 1));
  std::ranges::replace(line, '\0', ' ');
  return rule.text->matches(line);
}

bool opens_for_any(const std::set<Purpose>& purposes, std::optional<uint64_t> flags) {
  if (!flags || (*flags & O_PATH) != 0) return false;
  const uint64_t mode = *flags & O_ACCMODE;
  return (purposes.contains(Purpose::reading) && mode != O_WRONLY) ||
         (purposes.contains(Purpose::writing) && (mode != O_RDONLY || (*flags & O_TRUNC) != 0));
}

bool is_named(const std::vector<std::string>& patterns, const std::string& program) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), program.c_str(), 0) == 0;
  });
}

bool admits_process(const Rule& rule, const WatchedProcess& process) {
  if (!rule.programs.empty() && !is_named(rule.programs, process.program)) return false;
  if (process.is_installed && (is_named(rule.except_programs, process.program) ||
                               is_named(rule.except_within, process.program))) {
    return false;
  }
  return !process.lineage || std::ranges::none_of(*process.lineage, [&](const std::string& name) {
    return is_named(rule.except_within, name);
  });
}

}  // namespace

CallFacts facts_of(const DecodedCall& call, const WatchedProcess& process, const Links& links) {
  CallFacts facts{.moves = renames(call), .open_flags = flags_if_open(call), .process = &process};
  for (const Capture& capture : call.raw().captures) {
    if (is_resolved(capture.kind) || capture.kind == CaptureKind::descriptor ||
        capture.kind == CaptureKind::result_descriptor) {
      facts.paths.push_back({capture.bytes, capture.bytes});
    } else if (capture.kind == CaptureKind::string_list && facts.arguments == nullptr) {
      facts.arguments = &capture;
    }
  }
  for (size_t which = 0; which < 2 && takes_path(call.signature()); ++which) {
    if (const auto path = call.path(which)) {
      facts.paths.push_back({*path, links.resolve_folder(*path)});
    }
  }
  return facts;
}

std::optional<uint64_t> flags_if_open(const DecodedCall& call) {
  const std::string_view name = call.signature().name;
  if (name == "open") return call.argument(1);
  if (name == "openat") return call.argument(2);
  if (name == "creat") return O_WRONLY | O_CREAT | O_TRUNC;
  if (name != "openat2") return std::nullopt;
  // The flags come first in its open_how. If that could not be read, it may be for anything.
  uint64_t flags = O_RDWR;
  const std::string_view how = call.captured(2, CaptureKind::sized_in).value_or("");
  if (how.size() >= sizeof flags) std::memcpy(&flags, how.data(), sizeof flags);
  return flags;
}

bool renames(const DecodedCall& call) {
  return call.signature().name.starts_with("rename");
}

bool takes_path(const Signature& signature) {
  return std::ranges::count(signature.parameters, ParameterType::path, &Parameter::type) > 0;
}

bool gives_content(const DecodedCall& call, const Capture& capture) {
  if (capture.kind == CaptureKind::result_descriptor) {
    // Another thread could change the flags that openat2 reads from memory.
    return call.signature().name == "openat2" ||
           (flags_if_open(call).value_or(0) & O_DIRECTORY) == 0;
  }
  const auto is_one_of = [&](std::initializer_list<std::string_view> verbs) {
    return std::ranges::any_of(
        verbs, [&](std::string_view verb) { return call.signature().name.starts_with(verb); });
  };
  if (is_resolved(capture.kind)) return is_one_of({"exec", "link", "rename"});
  return capture.kind == CaptureKind::descriptor &&
         is_one_of({"read", "pread", "mmap", "sendfile", "splice", "copy_file_range", "dup"});
}

bool covers(const std::vector<PathPattern>& patterns, std::string_view path, bool moves) {
  return std::ranges::any_of(patterns, [&](const PathPattern& pattern) {
    return pattern.matches(path) || (moves && pattern.lies_under(path));
  });
}

bool admits_path(const Rule& rule, const NamedPath& path, bool moves) {
  const auto is_among = [&](const std::vector<PathPattern>& patterns, bool with_contents) {
    return covers(patterns, path.spelled, with_contents) ||
           (path.real != path.spelled && covers(patterns, path.real, with_contents));
  };
  return (rule.paths.empty() || is_among(rule.paths, moves)) && !is_among(rule.except_paths, false);
}

bool admits_call(const Rule& rule, const CallFacts& facts) {
  return (rule.opens_for.empty() || opens_for_any(rule.opens_for, facts.open_flags)) &&
         (!rule.text || argv_matches(facts.arguments, rule)) &&
         admits_process(rule, *facts.process);
}

}  // namespace reprise
