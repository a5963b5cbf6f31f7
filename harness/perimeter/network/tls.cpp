#include "harness/perimeter/network/tls.h"

#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/ssl.h>

#include "recorder/system/errors.h"

namespace reprise {
namespace {

// RFC 8446, section 5, with AES-128-GCM.
constexpr size_t record_head_bytes = 5;
constexpr size_t tag_bytes = 16;
constexpr size_t key_bytes = 16;
constexpr size_t nonce_bytes = 12;

const uint8_t* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.begin());
}

std::string_view take_record(std::string_view& records) {
  const size_t size_bytes =
      records.size() < record_head_bytes
          ? record_head_bytes
          : record_head_bytes + (unsigned_bytes(records)[3] << 8U | unsigned_bytes(records)[4]);
  if (size_bytes > records.size()) throw DamagedData("a TLS record is cut short");
  const std::string_view record = records.substr(0, size_bytes);
  records.remove_prefix(size_bytes);
  return record;
}

// HKDF-Expand-Label of section 7.1, for no more than one block and without a context.
std::string expand_secret(std::string_view secret, std::string_view label, size_t size_bytes) {
  const std::string name = "tls13 " + std::string(label);
  const std::string input =
      std::string{0, static_cast<char>(size_bytes), static_cast<char>(name.size())} + name +
      std::string{0, 1};
  std::array<uint8_t, EVP_MAX_MD_SIZE> block{};
  require_openssl(HMAC(EVP_sha256(), unsigned_bytes(secret), static_cast<int>(secret.size()),
                       unsigned_bytes(input), input.size(), block.data(), nullptr) != nullptr);
  return {block.begin(), block.begin() + size_bytes};
}

}  // namespace

TlsSession::TlsSession(const Authority& authority, const std::string& host)
    : authority_(authority), session_(authority.new_server(host)) {
  SSL_set_bio(session_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_app_data(session_.get(), this);
  SSL_CTX_set_keylog_callback(SSL_get_SSL_CTX(session_.get()), note_secret);
}

void TlsSession::note_secret(const SSL* session, const char* line) {
  const std::string_view text = line;
  if (!text.starts_with("SERVER_TRAFFIC_SECRET_0 ")) return;
  const auto secret = Sha256::from_hex(text.substr(text.rfind(' ') + 1)).value_or(Sha256{});
  static_cast<TlsSession*>(SSL_get_app_data(session))->key_.traffic_secret = secret.view();
}

bool TlsSession::established() const {
  return SSL_is_init_finished(session_.get()) == 1;
}

std::string TlsSession::read(std::string_view bytes) {
  if (!established()) authority_.reseed(bytes);
  ERR_clear_error();
  BIO_write(SSL_get_rbio(session_.get()), bytes.begin(), static_cast<int>(bytes.size()));
  std::string plain;
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> buffer;
  for (size_t count = 0; SSL_read_ex(session_.get(), buffer.data(), buffer.size(), &count) == 1;) {
    plain.append(buffer.data(), count);
  }
  if (SSL_get_error(session_.get(), 0) == SSL_ERROR_SSL) throw TlsFailure(take_openssl_error());
  // One key has to open all that is sent.
  if (SSL_get_key_update_type(session_.get()) != SSL_KEY_UPDATE_NONE) {
    throw TlsFailure("the client asked for a new key");
  }
  return plain;
}

void TlsSession::write(std::string_view plain) {
  size_t count = 0;
  require_openssl(plain.empty() ||
                  SSL_write_ex(session_.get(), plain.begin(), plain.size(), &count) == 1);
}

void TlsSession::close() {
  if (established()) SSL_shutdown(session_.get());
}

std::string TlsSession::take_output() {
  BIO* const output = SSL_get_wbio(session_.get());
  std::string records(BIO_ctrl_pending(output), '\0');
  BIO_read(output, records.data(), static_cast<int>(records.size()));
  for (std::string_view rest = records; established() && !rest.empty(); take_record(rest)) {
    ++key_.first_record;
  }
  return records;
}

TlsRecordOpener::TlsRecordOpener(const ReplyKey& key)
    : key_(expand_secret(key.traffic_secret, "key", key_bytes)),
      nonce_(expand_secret(key.traffic_secret, "iv", nonce_bytes)),
      number_(key.first_record) {}

std::string TlsRecordOpener::open(std::string_view records) {
  std::string plain;
  while (!records.empty()) {
    const std::string content = open_record(take_record(records));
    // The proxy does not pad, so the last byte is the type.
    if (content.back() == SSL3_RT_APPLICATION_DATA) plain.append(content, 0, content.size() - 1);
  }
  return plain;
}

std::string TlsRecordOpener::open_record(std::string_view record) {
  if (record.size() <= record_head_bytes + tag_bytes) throw DamagedData("a TLS record is empty");
  std::string nonce = nonce_;
  for (size_t index = 0; index < sizeof number_; ++index) {
    char& byte = nonce[nonce_bytes - 1 - index];
    byte = static_cast<char>(static_cast<uint8_t>(byte) ^ (number_ >> 8 * index));
  }
  ++number_;

  std::string content(
      record.substr(record_head_bytes, record.size() - record_head_bytes - tag_bytes));
  std::string tag(record.substr(record.size() - tag_bytes));
  auto* const text = reinterpret_cast<uint8_t*>(content.data());
  const auto owner = owned(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* const cipher = owner.get();
  int count = 0;
  if (EVP_DecryptInit(cipher, EVP_aes_128_gcm(), unsigned_bytes(key_), unsigned_bytes(nonce)) !=
          1 ||
      EVP_DecryptUpdate(cipher, nullptr, &count, unsigned_bytes(record), record_head_bytes) != 1 ||
      EVP_DecryptUpdate(cipher, text, &count, text, static_cast<int>(content.size())) != 1 ||
      EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, tag_bytes, tag.data()) != 1 ||
      EVP_DecryptFinal(cipher, text, &count) != 1) {
    throw DamagedData("a TLS record does not open with its reply's key");
  }
  return content;
}

}  // namespace reprise
