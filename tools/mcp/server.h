// The Model Context Protocol on standard input and output. A thread of its own reads and answers,
// so a client is served while an image is built or a step runs. Only calls wait for the episode.
#pragma once

#include <chrono>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "harness/agents/agent.h"
#include "harness/host/handoff.h"
#include "harness/agents/tool_table.h"

namespace reprise {

struct McpCall {
  std::string id;     // as JSON
  Decision decision;  // a Stop for the tool `finish`
};

class McpServer {
 public:
  // The client counts as gone at the end of its input, or once `lifeline` is readable.
  McpServer(std::string instruction, Toolset toolset, int lifeline);
  ~McpServer();

  // Waits for the first call of a tool, and gives the client's name and version; none if it left.
  std::optional<std::string> await_client();

  // None once the client has gone and its calls are taken, or at the deadline. Throws Interrupted.
  std::optional<McpCall> await_call(std::chrono::steady_clock::time_point deadline);

  // A call that was cancelled gets no answer.
  void answer(const std::string& id, const std::string& text, bool failed);

 private:
  void read_until_gone(int lifeline);
  void handle_line(const std::string& line);
  void handle_request(const nlohmann::json& request);
  void handle_call(const nlohmann::json& id, const nlohmann::json& params);
  void send(const nlohmann::json& id, const char* key, nlohmann::json value);
  bool is_open(const std::string& id);

  std::string instruction_;
  Toolset toolset_;
  Handoff<std::optional<std::string>> clients_;
  Handoff<std::optional<McpCall>> calls_;         // the last is none
  std::string client_ = "one that gave no name";  // the reader's
  bool called_ = false;                           // the reader's
  bool gone_ = false;                             // the episode's
  std::mutex output_mutex_;
  std::mutex open_mutex_;
  std::set<std::string> open_ids_;  // neither answered nor cancelled
  Pipe shutdown_ = make_pipe();
  std::thread reader_;
};

}  // namespace reprise
