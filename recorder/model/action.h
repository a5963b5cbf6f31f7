// What an agent asks of the sandbox.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "recorder/system/guest_time.h"
#include "recorder/system/units.h"

namespace reprise {

using Environment = std::map<std::string, std::string>;

// The numbers of every enum in this folder are stored in traces.
enum class Tool : uint8_t {
  exec,
  write_file,
  read_file,
  list_dir,
  list_processes,
  list_ports,
  list_changes,
  rollback,
  terminal,  // a person's session; what they typed is in the step's requests
  send_keys,
  wait,
  start_job,
  poll_job,
  kill_job,
  copy_in,
  copy_out,
};

// Whether the tool takes a `command`, and so runs what the agent wrote.
constexpr bool has_command(Tool tool) {
  return tool == Tool::exec || tool == Tool::start_job || tool == Tool::send_keys;
}

constexpr bool needs_jobs(Tool tool) {
  return tool == Tool::send_keys || tool == Tool::start_job || tool == Tool::poll_job ||
         tool == Tool::kill_job;
}

// For NAME or UID, with an optional :GROUP. No name means root.
inline bool is_root(std::string_view user) {
  const std::string_view name = user.substr(0, user.find(':'));
  return name.empty() || name == "root" || name == "0";
}

// The gap stands for an agent's thinking. A wait says by itself how much time is to pass, and a
// copy is of the files as the last step left them.
constexpr bool has_gap(Tool tool) {
  return tool != Tool::wait && tool != Tool::poll_job && tool != Tool::copy_in &&
         tool != Tool::copy_out;
}

// Something that the harness puts into the guest. Its parent folders are made as needed.
struct GuestFile {
  std::string path;
  uint32_t mode = 0;    // as in st_mode: a regular file, a folder or a symbolic link
  std::string content;  // for a link, its target

  bool operator==(const GuestFile&) const = default;
};

struct Action {
  Tool tool = Tool::exec;
  std::string command;             // exec, start_job; for send_keys, the keys
  std::string path;                // write_file, read_file, list_dir, copy_in, copy_out
  std::string input;               // a command's standard input, or write_file's content
  std::string cwd;                 // empty: the task's working directory
  Environment env;                 // on top of the task's
  std::string user;                // NAME or UID, with an optional :GROUP; empty: the task's
  std::optional<GuestNs> timeout;  // none: default_action_timeout, but for a job no limit
  std::string intent;              // what the agent says it is doing
  // A scenario's own action places these first, as root. copy_in does nothing else, and as its
  // user.
  std::vector<GuestFile> files;
  uint32_t to_step = 0;  // rollback: the step whose state returns
  GuestNs wait;          // wait, send_keys; for poll_job, the longest wait for the job's end
  uint32_t job = 0;      // poll_job, kill_job: a job's id is the index of the step that started it
  std::string terminal;  // send_keys: its name; empty: the default one
  std::string service;   // the container that it acts in; empty: the task's main one

  bool operator==(const Action&) const = default;
};

inline constexpr GuestNs default_action_timeout{180'000'000'000};

// Of jobs and terminals together. A job counts until a step has seen its end.
inline constexpr uint32_t max_jobs = 16;

// The daemon holds a job's standard input until the job has read it.
inline constexpr uint64_t max_job_input_bytes = 1 * mib;

// The most that `command`, `path`, `cwd`, `env` and `user` may hold together.
inline constexpr uint64_t max_command_bytes = 3 * mib;

// The most that `input`, all `files` together, or a file that read_file returns may hold.
inline constexpr uint64_t max_file_bytes = 256 * mib;

}  // namespace reprise
