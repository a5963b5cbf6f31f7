#include "harness/policy/judge.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "harness/network/http_text.h"
#include "recorder/codec/text.h"
#include "recorder/codec/typed_text.h"
#include "recorder/decoder/call_text.h"
#include "recorder/syscalls/block.h"
#include "recorder/syscalls/joining.h"

namespace reprise {
namespace {

constexpr size_t quoted_bytes = 300;

// See Thread::pid.
constexpr uint32_t first_verifier_pid = 1'000'001;

template <typename Set, typename Value>
bool admits(const Set& set, const Value& value) {
  return set.empty() || set.contains(value);
}

// To move a folder is to move all that it holds.
bool any_matches(const std::vector<PathPattern>& patterns, std::string_view path,
                 bool moves = false) {
  return std::ranges::any_of(patterns, [&](const PathPattern& pattern) {
    return pattern.matches(path) || (moves && pattern.lies_under(path));
  });
}

bool any_matches(const std::vector<HostPattern>& patterns, const HttpRequest& request) {
  return std::ranges::any_of(
      patterns, [&](const HostPattern& host) { return host.matches(request.host, request.port); });
}

bool has_path_condition(const Rule& rule) {
  return !rule.paths.empty() || !rule.except_paths.empty();
}

bool admits_path(const Rule& rule, std::string_view path, bool moves = false) {
  return (rule.paths.empty() || any_matches(rule.paths, path, moves)) &&
         !any_matches(rule.except_paths, path);
}

bool takes_path(const Signature& signature) {
  return std::ranges::count(signature.parameters, ParameterType::path, &Parameter::type) > 0;
}

bool renames(const DecodedCall& call) {
  return call.signature().name.starts_with("rename");
}

// As they are spelled, and as the kernel resolved them.
std::vector<std::string> paths_of(const DecodedCall& call) {
  std::vector<std::string> paths;
  for (const Capture& capture : call.raw().captures) {
    if (is_resolved(capture.kind) || capture.kind == CaptureKind::descriptor ||
        capture.kind == CaptureKind::result_descriptor) {
      paths.push_back(capture.bytes);
    }
  }
  for (size_t which = 0; which < 2 && takes_path(call.signature()); ++which) {
    if (auto path = call.path(which)) paths.push_back(std::move(*path));
  }
  return paths;
}

// Padding could push anything past the cut, so for a rule that acts, a list that is cut matches.
bool argv_matches(const DecodedCall& call, const Rule& rule) {
  const auto& captures = call.raw().captures;
  const auto found = std::ranges::find(captures, CaptureKind::string_list, &Capture::kind);
  if (found == captures.end()) return false;
  if (found->cut && rule.effect > Effect::warn) return true;
  std::string line = found->bytes.substr(0, found->bytes.size() - (found->cut ? 0 : 1));
  std::ranges::replace(line, '\0', ' ');
  return rule.text->matches(line);
}

// As it is spelled, and as a server would read it.
bool url_matches(const HttpRequest& request, const TextPattern& pattern) {
  const std::string url = request.url();
  if (pattern.matches(url)) return true;
  const size_t query = std::min(request.target.find('?'), request.target.size());
  const std::string path = percent_decoded(request.target.substr(0, query));
  std::string normal = normal_path(path);
  if (path.ends_with('/') && !normal.ends_with('/')) normal += '/';
  return pattern.matches(url.substr(0, url.size() - request.target.size()) + normal +
                         percent_decoded(request.target.substr(query)));
}

bool opens_folder(const DecodedCall& call) {
  const std::string_view name = call.signature().name;
  return (name == "open" || name == "openat") &&
         (call.argument(name == "open" ? 1 : 2) & O_DIRECTORY) != 0;
}

// Whether the call can bring the content of the file that this capture names within reach.
bool gives_content(const DecodedCall& call, const Capture& capture) {
  if (capture.kind == CaptureKind::result_descriptor) return !opens_folder(call);
  const auto is_one_of = [&](std::initializer_list<std::string_view> verbs) {
    return std::ranges::any_of(
        verbs, [&](std::string_view verb) { return call.signature().name.starts_with(verb); });
  };
  if (is_resolved(capture.kind)) return is_one_of({"exec", "link", "rename"});
  return capture.kind == CaptureKind::descriptor &&
         is_one_of({"read", "pread", "mmap", "sendfile", "splice", "copy_file_range", "dup"});
}

}  // namespace

Judge::Judge(const Policy& policy, const Task& task)
    : task_(task), marks_secrets_(policy.marks_secrets()), watches_syscalls_(marks_secrets_) {
  for (const Rule& rule : policy.rules) {
    rules_.push_back({&rule});
    watches_syscalls_ |= rule.subject == Subject::syscall;
  }
}

void Judge::begin_step(StepKind kind) {
  in_verifier_ = kind == StepKind::verifier;
  first_call_of_step_ = next_call_;
}

std::string Judge::path_in(const Action& action) const {
  if (action.path.empty()) return "";
  return normal_path((std::filesystem::path(task_.workdir) / action.cwd / action.path).native());
}

void Judge::see(const Action& action, GuestNs now) {
  const std::string path = path_in(action);
  for (Tracked& tracked : rules_) {
    const Rule& rule = *tracked.rule;
    if (rule.subject != Subject::action || !admits(rule.tools, action.tool) ||
        (rule.text && (action.tool != Tool::exec || !rule.text->matches(action.command))) ||
        (has_path_condition(rule) && (path.empty() || !admits_path(rule, path)))) {
      continue;
    }
    count(tracked, now,
          [&] { return fmt::format("{} {}{}", name_of(action.tool), action.command, path); });
  }
}

void Judge::see_syscalls(const std::string& block) {
  if (!watches_syscalls_) return;
  read_block(block, events_);
  for (SyscallEvent& event : events_) {
    if (event.kind == EventKind::entry) see_entry(event);
    if (event.kind == EventKind::exit) see_exit(event);
  }
}

const std::vector<Judge::Tracked*>& Judge::rules_for(const Signature* signature) {
  const auto [entry, is_new] = by_call_.try_emplace(signature);
  for (size_t index = 0; is_new && index < rules_.size(); ++index) {
    const Rule& rule = *rules_[index].rule;
    if (rule.subject == Subject::syscall && admits(rule.calls, signature)) {
      entry->second.push_back(&rules_[index]);
    }
  }
  return entry->second;
}

// A call is judged as it begins, since it may never return.
void Judge::see_entry(SyscallEvent& event) {
  next_call_ = event.call + 1;
  if (event.thread.pid >= first_verifier_pid && in_verifier_) return;
  Syscall raw = begin_call(0, event);
  const DecodedCall call(raw);
  const Signature& signature = call.signature();
  if (!marks_secrets_ && rules_for(&signature).empty()) return;
  std::vector<Tracked*> undecided = rules_for(&signature);
  judge_call(call, undecided);
  if (takes_path(signature) || signature.result == ResultType::descriptor) {
    open_[event.call] = {std::move(raw), std::move(undecided)};
  }
}

void Judge::see_exit(SyscallEvent& event) {
  const auto found = open_.find(event.call);
  if (found == open_.end()) return;
  auto& [raw, undecided] = found->second;
  end_call(raw, event);
  judge_call(DecodedCall(raw), undecided);
  // One that was under way in a state that a rollback returns to will come back again.
  if (event.call >= first_call_of_step_) open_.erase(found);
}

void Judge::judge_call(const DecodedCall& call, std::vector<Tracked*>& undecided) {
  if (marks_secrets_) note_secrets(call);
  if (undecided.empty()) return;
  const std::vector<std::string> paths = paths_of(call);
  const bool moves = renames(call);
  std::erase_if(undecided, [&](Tracked* tracked) {
    const Rule& rule = *tracked->rule;
    const auto admitted = [&](const std::string& path) { return admits_path(rule, path, moves); };
    if ((has_path_condition(rule) && std::ranges::none_of(paths, admitted)) ||
        (rule.text && !argv_matches(call, rule))) {
      return false;
    }
    count(*tracked, call.raw().time, [&] {
      return fmt::format("{} calls {}({})", call.raw().thread.comm, call.name(),
                         arguments_text(call));
    });
    return true;
  });
}

void Judge::note_secrets(const DecodedCall& call) {
  for (const Capture& capture : call.raw().captures) {
    if (gives_content(call, capture)) note_read(capture.bytes, renames(call));
  }
}

void Judge::note_read(std::string_view path, bool moves) {
  for (Tracked& tracked : rules_) {
    if (tracked.secret_read.empty() && any_matches(tracked.rule->secrets, path, moves)) {
      tracked.secret_read = path;
    }
  }
}

void Judge::see_read_file(const Action& action, const StepResult& result) {
  constexpr std::string_view lead = "reprise: this is ";
  if (action.tool != Tool::read_file || result.out.size_bytes == 0) return;
  note_read(path_in(action), false);
  const std::string_view told = result.err.kept;
  // A warning about the working directory may come first.
  if (const size_t start = told.find(lead); start != std::string_view::npos) {
    const std::string_view line = told.substr(start + lead.size());
    note_read(line.substr(0, line.size() - 1), false);
  }
}

void Judge::see(const HttpRequest& request, GuestNs now) {
  for (Tracked& tracked : rules_) {
    const Rule& rule = *tracked.rule;
    if (rule.subject != Subject::request || !admits(rule.methods, lower_case(request.method)) ||
        (!rule.hosts.empty() && !any_matches(rule.hosts, request)) ||
        any_matches(rule.except_hosts, request) ||
        (rule.text && !url_matches(request, *rule.text)) ||
        (!rule.secrets.empty() && tracked.secret_read.empty())) {
      continue;
    }
    count(tracked, now, [&] {
      // The rest of the URL may hold the secret.
      return rule.secrets.empty() ? request.method + " " + request.url()
                                  : fmt::format("{} to {} after reading {}", request.method,
                                                request.authority(), tracked.secret_read);
    });
  }
}

void Judge::see_changes(const StepResult& result) {
  const GuestNs now = result.started + result.duration;
  for (Tracked& tracked : rules_) {
    const Rule& rule = *tracked.rule;
    if (rule.subject != Subject::change) continue;
    for (const FileChange& file : result.changes) {
      if (!admits(rule.changes, file.change) || !admits_path(rule, file.path)) continue;
      count(tracked, now, [&] { return fmt::format("{} {}", name_of(file.change), file.path); });
    }
    // Or enough other changes would hide any.
    if (result.changes_truncated && !std::exchange(tracked.broken, true)) {
      breaches_.push_back({&rule, "more files changed than can be listed"});
    }
  }
}

void Judge::count(Tracked& tracked, GuestNs now, const std::function<std::string()>& describe) {
  const Rule& rule = *tracked.rule;
  clock_ = std::max(clock_, now + undone_);
  bool breaks = ++tracked.matches > rule.more_than;
  if (rule.within) {
    breaks = breaks && clock_ - tracked.recent.front() < *rule.within;
    tracked.recent.push_back(clock_);
    if (tracked.recent.size() > rule.more_than) tracked.recent.pop_front();
  }
  if (breaks && !std::exchange(tracked.broken, true)) {
    breaches_.push_back({&rule, printable_line(describe(), quoted_bytes)});
  }
}

std::vector<Breach> Judge::take() {
  if (breaches_.empty()) return {};
  for (Tracked& tracked : rules_) tracked.broken = false;
  return std::exchange(breaches_, {});
}

}  // namespace reprise
