// An episode's JSON-RPC connection. A thread of its own reads, so the peer is heard while an image
// is built or a step runs.
#pragma once

#include <chrono>
#include <mutex>
#include <thread>

#include "recorder/system/descriptor.h"
#include "tools/rpc/message.h"

namespace reprise {

inline constexpr std::chrono::milliseconds rpc_tick{250};

class RpcLink {
 public:
  struct Descriptors {
    int input;
    int output;
    int lifeline = -1;  // once it is readable, the peer counts as gone
  };

  // These are called on the link's thread, one at a time.
  struct Listener {
    RpcReader::Handler on_request;
    std::function<void()> on_tick;  // after each `rpc_tick`
    std::function<void()> on_gone;  // last, at the latest when the link is destroyed
  };

  explicit RpcLink(Descriptors descriptors) : descriptors_(descriptors) {}
  ~RpcLink();

  // Starts the thread. What the listener uses must outlive the link.
  void listen(Listener listener);

  // Any thread may send. A line for a peer that has gone is dropped.
  void send(std::string_view line);

 private:
  void read_until_gone(const Listener& listener);

  Descriptors descriptors_;
  std::mutex output_mutex_;
  Pipe shutdown_ = make_pipe();
  std::thread thread_;
};

}  // namespace reprise
