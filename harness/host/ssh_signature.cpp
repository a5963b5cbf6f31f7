#include "harness/host/ssh_signature.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <sstream>

#include "harness/host/process.h"
#include "recorder/codec/text.h"
#include "recorder/codec/typed_text.h"
#include "recorder/system/errors.h"
#include "recorder/system/files.h"

namespace reprise {
namespace {

// With it, a signature made for anything else, such as a commit, never counts for a trace.
constexpr const char* signature_namespace = "reprise-trace";
constexpr const char* signature_file = "/dev/fd/3";
constexpr const char* signers_file = "/dev/fd/4";

constexpr uint64_t max_key_bytes = 1 * mib;
constexpr uint64_t max_signers_bytes = 16 * mib;
constexpr size_t quoted_complaint_bytes = 300;
// Long enough to touch a hardware key.
constexpr std::chrono::seconds keygen_limit{120};

struct KeygenResult {
  bool succeeded = false;
  std::string out;
  std::string complaint;  // one line
};

Descriptor memory_file_with(std::string_view bytes) {
  Descriptor file = make_memory_file("ssh-keygen");
  write_all(file.get(), bytes);
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::string written_to(const Descriptor& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return read_to_end(file.get());
}

// Runs `ssh-keygen -Y` on the message that stands for the chain. It also works after Ctrl-C, since
// an interrupted episode is signed too.
KeygenResult run_keygen(std::vector<std::string> arguments, const Sha256& chain,
                        std::string_view signature = {}, std::string_view signers = {}) {
  const Descriptor message = memory_file_with(chain.hex() + "\n");
  const Descriptor out = memory_file_with("");
  const Descriptor err = memory_file_with("");
  const Descriptor third = memory_file_with(signature);
  const Descriptor fourth = memory_file_with(signers);
  arguments.insert(arguments.begin(), {"ssh-keygen", "-Y"});
  Program program{
      .arguments = std::move(arguments),
      .descriptors = {
          {0, message.get()}, {1, out.get()}, {2, err.get()}, {3, third.get()}, {4, fourth.get()}}};
  // Nobody is there to type a passphrase when an episode ends, so asking for one fails at once.
  program.environment["SSH_ASKPASS"] = "true";
  program.environment["SSH_ASKPASS_REQUIRE"] = "force";
  const std::optional<int> status = Process(program).wait_for(keygen_limit);
  if (!status) throw HostError(fmt::format("ssh-keygen took over {} s", keygen_limit.count()));

  const std::string errors = written_to(err);
  const std::string_view lines = without_blanks(errors);
  return {*status == 0, written_to(out),
          printable_line(lines.substr(lines.rfind('\n') + 1), quoted_complaint_bytes)};
}

KeygenResult run_signing(const std::filesystem::path& key, const Sha256& chain) {
  return run_keygen({"sign", "-q", "-n", signature_namespace, "-f", key}, chain);
}

// The usual causes, which ssh-keygen's own words do not lead to; or else those words.
std::string why_key_fails(const std::filesystem::path& file, const std::string& complaint) {
  using std::filesystem::perms;
  const std::string text = read_input_file(file, max_key_bytes);
  const bool is_private = text.find("PRIVATE KEY-----") != std::string::npos;
  if (!is_private && text.find(" AAAA") == std::string::npos) return "it is not an OpenSSH key";
  if (complaint.find("passphrase") != std::string::npos) {
    return "it has a passphrase, so add it to ssh-agent first";
  }
  if (!is_private) return complaint;
  if ((status(file).permissions() & (perms::group_all | perms::others_all)) != perms::none) {
    return "other users may read it, which `chmod 600` ends";
  }
  if (text.find('\r') != std::string::npos || !text.ends_with('\n')) {
    return "each of its lines, the last too, must end in a plain line feed";
  }
  return complaint;
}

}  // namespace

SigningKey::SigningKey(std::filesystem::path file) : file_(std::move(file)) {
  const KeygenResult trial = run_signing(file_, Sha256{});
  if (trial.succeeded) return;
  throw InputError(fmt::format("{}: cannot sign with this key: {}", file_.string(),
                               why_key_fails(file_, trial.complaint)));
}

std::string SigningKey::sign(const Sha256& chain) const {
  KeygenResult result = run_signing(file_, chain);
  if (!result.succeeded) throw HostError("ssh-keygen: " + result.complaint);
  return std::move(result.out);
}

std::optional<std::string> key_that_signed(const Sha256& chain, const std::string& signature) {
  const KeygenResult result = run_keygen(
      {"check-novalidate", "-n", signature_namespace, "-s", signature_file}, chain, signature);
  if (!result.succeeded) return std::nullopt;
  // It prints: Good "NAMESPACE" signature with KEY
  constexpr std::string_view before_key = " with ";
  return printable_line(without_blanks(
      std::string_view(result.out).substr(result.out.find(before_key) + before_key.size())));
}

AllowedSigners::AllowedSigners(const std::filesystem::path& file)
    : file_(file), text_(without_byte_order_mark(read_input_file(file, max_signers_bytes))) {
  if (is_utf16(text_)) throw InputError(file.string() + ": is UTF-16; save it as UTF-8");
  RE2::GlobalReplace(&text_, RE2("\r\n?", RE2::Latin1), "\n");
  if (text_.find("AAAA") == std::string::npos) throw InputError(file.string() + ": holds no key");
  std::istringstream lines(text_);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    // A pasted .pub file would allow nobody, and every trace would seem to be a stranger's.
    std::string first;
    std::string second;
    std::istringstream(line) >> first >> second;
    if (first.starts_with('#') || !second.starts_with("AAAA")) continue;
    throw InputError(
        fmt::format("{}:{}: a signer's name, such as an email address, must come "
                    "before the key",
                    file.string(), number));
  }
}

std::optional<std::string> AllowedSigners::signer_of(const Sha256& chain,
                                                     const std::string& signature) const {
  std::istringstream principals(
      run_keygen({"find-principals", "-f", signers_file, "-s", signature_file}, chain, signature,
                 text_)
          .out);
  // Only `verify` holds the signature to the chain, and to the options of the key's line.
  for (std::string principal; std::getline(principals, principal);) {
    const KeygenResult result = run_keygen({"verify", "-n", signature_namespace, "-f", signers_file,
                                            "-I", principal, "-s", signature_file},
                                           chain, signature, text_);
    if (result.succeeded) return printable_line(principal);
  }
  return std::nullopt;
}

}  // namespace reprise
