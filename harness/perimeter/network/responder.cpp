#include "harness/perimeter/network/responder.h"

#include <utility>

namespace reprise {
namespace {

class WholeReply final : public Responder {
 public:
  WholeReply(Piece whole, GuestNs delay) : whole_(std::move(whole)), delay_(delay) {}

  Piece next(std::chrono::steady_clock::time_point /*asked*/) override {
    if (delay_.count > 0) return {.pause = std::exchange(delay_, {})};
    if (whole_.bytes.size() - sent_bytes_ <= piece_bytes) {
      whole_.bytes.erase(0, sent_bytes_);
      return std::move(whole_);
    }
    return {
        whole_.bytes.substr(std::exchange(sent_bytes_, sent_bytes_ + piece_bytes), piece_bytes)};
  }

 private:
  Piece whole_;
  GuestNs delay_;
  size_t sent_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Responder> respond_with(Piece whole, GuestNs delay) {
  return std::make_unique<WholeReply>(std::move(whole), delay);
}

}  // namespace reprise
