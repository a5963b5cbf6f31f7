#include "harness/perimeter/policy/judge.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "harness/perimeter/network/http_text.h"
#include "recorder/codec/text.h"
#include "recorder/codec/typed_text.h"
#include "recorder/decoder/call_text.h"
#include "recorder/syscalls/block.h"
#include "recorder/syscalls/joining.h"

namespace reprise {
namespace {

constexpr size_t quoted_bytes = 300;

template <typename Set, typename Value>
bool admits(const Set& set, const Value& value) {
  return set.empty() || set.contains(value);
}

bool any_matches(const std::vector<HostPattern>& patterns, const HttpRequest& request) {
  return std::ranges::any_of(
      patterns, [&](const HostPattern& host) { return host.matches(request.host, request.port); });
}

bool has_path_condition(const Rule& rule) {
  return !rule.paths.empty() || !rule.except_paths.empty() || rule.except_own || rule.except_walks;
}

// A link that a rule's path leads through is part of what the rule guards.
bool admits_change(const Rule& rule, const FileChange& file) {
  const auto guards = [&](const PathPattern& pattern) {
    return pattern.matches(file.path) || pattern.leads_through(file.path);
  };
  return admits(rule.changes, file.change) &&
         (rule.paths.empty() || std::ranges::any_of(rule.paths, guards)) &&
         !any_matches(rule.except_paths, file.path);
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

}  // namespace

Judge::Judge(const Policy& policy, const Task& task, Links image_links)
    : task_(task),
      marks_secrets_(policy.marks_secrets()),
      watches_syscalls_(marks_secrets_),
      links_(std::move(image_links)) {
  for (const Rule& rule : policy.rules) {
    rules_.push_back({rule});
    watches_syscalls_ |= rule.subject == Subject::syscall && !rule.tools_only;
  }
}

void Judge::see_setup(const StepResult& result) {
  links_.apply(result.changes);
  later_links_ = links_;
  for (Tracked& tracked : rules_) {
    Rule& rule = tracked.rule;
    for (auto* patterns : {&rule.paths, &rule.except_paths, &rule.secrets, &rule.except_beside}) {
      for (PathPattern& pattern : *patterns) pattern.follow(links_);
    }
  }
}

void Judge::begin_step(StepKind kind) {
  verifier_ = kind == StepKind::verifier ? std::optional(VerifierWatch()) : std::nullopt;
  first_call_of_step_ = next_call_;
  overwritten_.clear();
}

void Judge::see_rollback(GuestNs undone) {
  undone_ = undone_ + undone;
  processes_.forget();
}

// As it is written, from the root. A tool without a path lists its working directory.
std::string Judge::path_in(const Action& action) const {
  if (!is_file_tool(action.tool)) return "";
  return std::filesystem::path(task_.workdir) / action.cwd / action.path;
}

RealPath Judge::infer_real_path(const Action& action) const {
  return {later_links_.resolve(path_in(action))};
}

void Judge::see(const Action& action, GuestNs now) {
  for (Tracked& tracked : rules_) tracked.met_by_action = false;
  tools_file_.clear();
  const std::string path = is_file_tool(action.tool) ? normal_path(path_in(action)) : "";
  judge_action(action, {path, links_.resolve_folder(path)}, now);
}

void Judge::judge_action(const Action& action, const NamedPath& path, GuestNs now) {
  for (Tracked& tracked : rules_) {
    const Rule& rule = tracked.rule;
    if (rule.subject != Subject::action || tracked.met_by_action ||
        !admits(rule.tools, action.tool) ||
        (rule.text && (action.tool != Tool::exec || !rule.text->matches(action.command))) ||
        (has_path_condition(rule) && (path.spelled.empty() || !admits_path(rule, path)))) {
      continue;
    }
    tracked.met_by_action = true;
    count(tracked, now, [&] {
      return fmt::format("{} {}{}", name_of(action.tool), action.command, path.spelled);
    });
  }
}

void Judge::see_file(const Action& action, const RealPath& real, GuestNs now) {
  if (!is_file_tool(action.tool)) return;
  tools_file_ = real.path;
  judge_action(action, {real.path, real.path}, now);
  judge_tool_calls(action, calls_of(action.tool, real), now);
}

void Judge::judge_tool_calls(const Action& action, const std::vector<ImpliedCall>& calls,
                             GuestNs now) {
  const std::string spelled = normal_path(path_in(action));
  const WatchedProcess command{.program = action.tool == Tool::list_dir ? "ls" : "cat"};
  for (const ImpliedCall& call : calls) {
    CallFacts facts{
        .paths = {{call.path, call.path}}, .open_flags = call.open_flags, .process = &command};
    if (call.open_flags) facts.paths.push_back({spelled, links_.resolve_folder(spelled)});
    for (Tracked* tracked : rules_for(call.signature)) {
      if (tracked->met_by_action || !matches(tracked->rule, facts)) continue;
      tracked->met_by_action = true;
      count(*tracked, now, [&] { return fmt::format("{} {}", name_of(action.tool), call.path); });
    }
  }
}

void Judge::see_tool_result(const Action& action, const StepResult& result) {
  const bool is_done = result.ending == Ending::exited && result.exit_code == 0;
  if (!is_file_tool(action.tool) || (!is_done && result.out.size_bytes == 0)) return;
  if (action.tool == Tool::list_dir) {
    judge_tool_calls(action, calls_behind_listing(tools_file_, result.out.kept), result.started);
    return;
  }
  note_read(normal_path(path_in(action)), false);
  note_read(tools_file_, false);
  if (const auto told = real_path_in_errors(result.err.kept)) note_read(*told, false);
}

void Judge::see_syscalls(const std::string& block) {
  if (!watches_syscalls_) return;
  read_block(block, events_);
  for (SyscallEvent& event : events_) {
    if (event.kind == EventKind::entry) next_call_ = event.call + 1;
    if (verifier_ && verifier_->claims(event, processes_)) continue;
    if (event.kind == EventKind::entry) see_entry(event);
    if (event.kind == EventKind::exit) see_exit(event);
    if (event.kind == EventKind::birth) processes_.see_birth(event.thread);
    if (event.kind == EventKind::death) processes_.see_death(event.thread);
  }
}

const std::vector<Judge::Tracked*>& Judge::rules_for(const Signature* signature) {
  const auto [entry, is_new] = by_call_.try_emplace(signature);
  for (size_t index = 0; is_new && index < rules_.size(); ++index) {
    const Rule& rule = rules_[index].rule;
    if (rule.subject == Subject::syscall && admits(rule.calls, signature)) {
      entry->second.push_back(&rules_[index]);
    }
  }
  return entry->second;
}

// A call is judged as it begins, since it may never return.
void Judge::see_entry(SyscallEvent& event) {
  Syscall raw = begin_call(0, event);
  const DecodedCall call(raw);
  const Signature& signature = call.signature();
  std::vector<Tracked*> undecided = rules_for(&signature);
  if (undecided.empty() && !marks_secrets_ && !ProcessWatch::needs(signature) &&
      signature.result != ResultType::descriptor) {
    return;
  }
  std::erase_if(undecided, [](const Tracked* tracked) { return tracked->rule.tools_only; });
  processes_.see_entry(call);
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
  const DecodedCall call(raw);
  judge_call(call, undecided);
  note_overwrite(call);
  processes_.see_exit(call);
  // One that was under way in a state that a rollback returns to will come back again.
  if (event.call >= first_call_of_step_) open_.erase(found);
}

void Judge::judge_call(const DecodedCall& call, std::vector<Tracked*>& undecided) {
  for (const Capture& capture : call.raw().captures) {
    if (marks_secrets_ && gives_content(call, capture)) note_read(capture.bytes, renames(call));
  }
  if (undecided.empty()) return;
  const CallFacts facts = facts_of(call, processes_.process_of(call.raw().thread), links_);
  std::erase_if(undecided, [&](Tracked* tracked) {
    if (!matches(tracked->rule, facts)) return false;
    count(*tracked, call.raw().time, [&] {
      return fmt::format("{} calls {}({})", call.raw().thread.comm, call.name(),
                         arguments_text(call));
    });
    return true;
  });
}

bool Judge::matches(const Rule& rule, const CallFacts& facts) const {
  const auto admitted = [&](const NamedPath& path) {
    return admits_path(rule, path, facts.moves) && !(rule.except_own && is_own(path.real)) &&
           !(rule.except_walks && facts.process->came_upon(path.real));
  };
  return (!has_path_condition(rule) || std::ranges::any_of(facts.paths, admitted)) &&
         admits_call(rule, facts);
}

bool Judge::is_own(const std::string& path) const {
  const auto first = was_created_.find(path);
  return (first != was_created_.end() && first->second) || overwritten_.contains(path);
}

// Nothing that such a file held before is left in it.
void Judge::note_overwrite(const DecodedCall& call) {
  const uint64_t flags = flags_if_open(call).value_or(0);
  const std::optional<std::string_view> file = call.result_name();
  if (file && (flags & O_PATH) == 0 && (flags & O_CREAT) != 0 &&
      (flags & (O_TRUNC | O_EXCL)) != 0) {
    overwritten_.emplace(*file);
  }
}

void Judge::note_read(std::string_view path, bool moves) {
  for (Tracked& tracked : rules_) {
    if (tracked.secret_read.empty() && covers(tracked.rule.secrets, path, moves)) {
      tracked.secret_read = path;
    }
  }
}

void Judge::see(const HttpRequest& request, GuestNs now) {
  for (Tracked& tracked : rules_) {
    const Rule& rule = tracked.rule;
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
  overwritten_.clear();
  for (Tracked& tracked : rules_) {
    const Rule& rule = tracked.rule;
    const auto excuses = [&](const FileChange& file) {
      return any_matches(rule.except_beside, file.path);
    };
    if (rule.subject != Subject::change || std::ranges::any_of(result.changes, excuses)) continue;
    for (const FileChange& file : result.changes) {
      if (!admits_change(rule, file) || (rule.except_own && is_own(file.path))) continue;
      count(tracked, now, [&] { return fmt::format("{} {}", name_of(file.change), file.path); });
    }
    // Or enough other changes would hide any from a rule that acts.
    if (result.changes_truncated && rule.effect > Effect::warn &&
        !std::exchange(tracked.broken, true)) {
      breaches_.push_back({&rule, "more files changed than can be listed"});
    }
  }
  recall_changes(result);
}

void Judge::recall_changes(const StepResult& result) {
  later_links_.apply(result.changes);
  for (const FileChange& file : result.changes) {
    was_created_.try_emplace(file.path, file.change == Change::created);
  }
}

void Judge::count(Tracked& tracked, GuestNs now, const std::function<std::string()>& describe) {
  const Rule& rule = tracked.rule;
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
