#include "harness/perimeter/network/connection.h"

#include <charconv>
#include <utility>

#include "recorder/codec/message.h"

namespace reprise {
namespace {

constexpr char tls_handshake_record = 0x16;

uint16_t status_in(std::string_view head) {
  constexpr size_t offset = std::string_view("HTTP/1.1 ").size();
  uint16_t status = 0;
  if (head.size() > offset) std::from_chars(head.begin() + offset, head.end(), status);
  return status;
}

Openers read_openers(wire::Flow::Reader flow) {
  constexpr size_t most_openers = 1024;  // above what a sound daemon sends
  if (!flow.hasOpeners()) return std::nullopt;
  if (flow.getOpeners().size() > most_openers)
    throw DamagedData("a connection has too many openers");
  std::vector<Opener> openers;
  for (const auto opener : flow.getOpeners()) {
    openers.push_back({opener.getPid(), as_string(opener.getProgram()),
                       as_string(opener.getArguments()), as_string(opener.getCwd())});
  }
  return openers;
}

}  // namespace

void Connection::receive(wire::Flow::Reader flow) {
  if (ending_) return;
  if (flow.getOpened()) openers_ = read_openers(flow);
  guest_ended_ = flow.getEnded();
  drained_ = flow.getDrained();
  take_in(as_view(flow.getBytes()));
  // A client that only ends its own half looks like one that has hung up. It gets a reply that
  // comes at once, but nobody waits on its behalf.
  if (guest_ended_ && reply_ && reply_->has_paused) abandon();
  read_requests();
}

void Connection::take_in(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::exchange(tunnel_is_new_, false)) {
    tunnel_->secure = bytes.front() == tls_handshake_record;
    if (tunnel_->secure) tls_.emplace(board_.authority(), tunnel_->host);
  }
  if (!tls_) {
    unparsed_ += bytes;
    return;
  }
  try {
    unparsed_ += tls_->read(bytes);
    send("");
  } catch (const TlsFailure& failure) {
    fail_handshake(failure);
  }
}

void Connection::fail_handshake(const TlsFailure& failure) {
  if (tls_->key().first_record > 0 || reply_) return abandon();
  if (HttpExchange* exchange = board_.log.open(*tunnel_, openers_, board_.now)) {
    exchange->error = std::string("TLS with the client failed: ") + failure.what();
    board_.log.close(*exchange, ReplyEnding::failed, board_.now);
  }
  send("", Then::CLOSE);
}

void Connection::read_requests() {
  try {
    while (!reply_ && !ending_ && !unparsed_.empty()) {
      unparsed_.erase(0, parser_.feed(unparsed_));
      if (parser_.take_expectation()) send(reply_head(100, {}));
      if (!parser_.complete()) break;
      const bool keeps_alive = parser_.keeps_alive();
      HttpRequest request = parser_.take(tunnel_);
      parser_ = {};
      begin(std::move(request), keeps_alive);
    }
  } catch (const MalformedHttp& error) {
    send(proxy_reply(error.status, error.what()).bytes("GET"), Then::CLOSE);
  }
  if (guest_ended_ && !reply_ && !ending_) send("", Then::CLOSE);
}

void Connection::begin(HttpRequest request, bool keeps_alive) {
  const bool connects = request.method == "CONNECT";
  if (connects && board_.router.opens_tunnel(request)) {
    send(reply_head(200, {}, "Connection established"));
    tunnel_ = std::move(request);
    tunnel_is_new_ = true;
    take_in(std::exchange(unparsed_, {}));
    return;
  }
  HttpExchange* const exchange = board_.log.open(request, openers_, board_.now);
  if (exchange == nullptr) return abandon();
  reply_ = {.exchange = exchange,
            .responder = board_.router.route(*exchange, std::move(request), keeps_alive),
            .keeps_alive = keeps_alive && !connects};
  if (tls_) exchange->key = tls_->key();
}

std::vector<Delivery> Connection::deliver(std::chrono::steady_clock::time_point asked,
                                          bool with_piece) {
  if (reply_ && drained_ && with_piece) add_piece(reply_->responder->next(asked));
  if (reply_ && outbox_.empty()) outbox_.push_back({.connection = number_});
  if (!outbox_.empty()) outbox_.back().then = ending_.value_or(reply_ ? Then::MORE : Then::WAIT);
  return std::exchange(outbox_, {});
}

void Connection::add_piece(Piece piece) {
  HttpExchange& exchange = *reply_->exchange;
  if (exchange.reply_bytes == 0) exchange.status = status_in(piece.bytes);
  exchange.reply_bytes += piece.bytes.size();
  if (!piece.error.empty()) exchange.error = piece.error;
  if (piece.denied) exchange.source = ReplySource::denied;

  const bool last = piece.then != Piece::Then::more;
  const bool reset = piece.then == Piece::Then::reset;
  const bool closes = last && (piece.then == Piece::Then::close || !reply_->keeps_alive);
  if (tls_) {
    tls_->write(piece.bytes);
    if (closes && !reset) tls_->close();
  }
  if (reset || closes) ending_ = reset ? Then::RESET : Then::CLOSE;
  outbox_.push_back({.connection = number_,
                     .exchange = exchange.number,
                     .bytes = tls_ ? tls_->take_output() : std::move(piece.bytes),
                     .pause = piece.pause,
                     .then = ending_.value_or(Then::WAIT)});
  drained_ = false;
  reply_->has_paused |= piece.pause.count > 0;
  if (!last) return;

  const bool failed = reset || (!piece.error.empty() && !piece.denied);
  board_.log.close(exchange, failed ? ReplyEnding::failed : ReplyEnding::complete, board_.now);
  reply_.reset();
  read_requests();
}

// For what is no part of a reply.
void Connection::send(std::string_view plain, std::optional<Then> ending) {
  if (tls_) {
    tls_->write(plain);
    if (ending == Then::CLOSE && !guest_ended_) tls_->close();
  }
  ending_ = ending;
  std::string bytes = tls_ ? tls_->take_output() : std::string(plain);
  if (!bytes.empty() || ending)
    outbox_.push_back({.connection = number_, .bytes = std::move(bytes)});
}

void Connection::abandon() {
  if (reply_) board_.log.close(*reply_->exchange, ReplyEnding::abandoned, board_.now);
  reply_.reset();
  ending_ = Then::RESET;
  outbox_ = {{.connection = number_}};
}

uint64_t Connection::held_bytes() const {
  return unparsed_.size() + parser_.held_bytes() +
         (reply_ ? reply_->exchange->request.body_bytes : 0);
}

}  // namespace reprise
