// What a rule's conditions are held against: a syscall, or one that a file tool stands for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/perimeter/policy/policy.h"
#include "harness/perimeter/policy/processes.h"

namespace reprise {

// One way in which a call or an action names a file.
struct NamedPath {
  std::string spelled;
  std::string real;  // through the links that are known
};

struct CallFacts {
  std::vector<NamedPath> paths;
  bool moves = false;
  std::optional<uint64_t> open_flags;
  const Capture* arguments = nullptr;  // of a program that is started
  const WatchedProcess* process = nullptr;
};

// It refers to the call and the process.
CallFacts facts_of(const DecodedCall& call, const WatchedProcess& process, const Links& links);

std::optional<uint64_t> flags_if_open(const DecodedCall& call);
bool renames(const DecodedCall& call);
bool takes_path(const Signature& signature);

// Whether the call can bring the content of the file that this capture names within reach.
bool gives_content(const DecodedCall& call, const Capture& capture);

// To move a folder is to move all that it holds.
bool covers(const std::vector<PathPattern>& patterns, std::string_view path, bool moves);

// By the rule's `paths` and `except_paths`.
bool admits_path(const Rule& rule, const NamedPath& path, bool moves = false);

// By all of its conditions but those on the call's name and its files.
bool admits_call(const Rule& rule, const CallFacts& facts);

}  // namespace reprise
