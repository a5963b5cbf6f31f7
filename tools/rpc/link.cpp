#include "tools/rpc/link.h"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "recorder/system/errors.h"

namespace reprise {

RpcLink::~RpcLink() {
  shutdown_.write_end.close();
  if (thread_.joinable()) thread_.join();
}

void RpcLink::listen(Listener listener) {
  thread_ = std::thread([this, listener = std::move(listener)] {
    try {
      read_until_gone(listener);
    } catch (const std::exception& error) {
      send(error_line(no_rpc_id, {RpcCode::host_failure, error.what()}));
    }
    listener.on_gone();
  });
}

void RpcLink::send(std::string_view line) {
  const std::lock_guard lock(output_mutex_);
  try {
    write_all(descriptors_.output, line);
  } catch (const HostError&) {
    return;  // The episode must still be sealed.
  }
}

void RpcLink::read_until_gone(const Listener& listener) {
  RpcReader reader(listener.on_request, [this](const std::string& line) { send(line); });
  auto next_tick = std::chrono::steady_clock::now() + rpc_tick;
  while (!reader.ended()) {
    std::array<pollfd, 3> watched{{{descriptors_.input, POLLIN, 0},
                                   {descriptors_.lifeline, POLLIN, 0},
                                   {shutdown_.read_end.get(), POLLIN, 0}}};
    checked(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), rpc_tick.count())),
            "wait for the client");
    if (watched[1].revents != 0 || watched[2].revents != 0) return;
    if (watched[0].revents != 0) reader.read(descriptors_.input);
    if (const auto now = std::chrono::steady_clock::now(); now >= next_tick) {
      listener.on_tick();
      next_tick = now + rpc_tick;
    }
  }
}

}  // namespace reprise
