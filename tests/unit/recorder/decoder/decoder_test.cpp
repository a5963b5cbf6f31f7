#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "recorder/codec/text.h"
#include "recorder/decoder/call_text.h"
#include "recorder/decoder/default_plan.h"
#include "tests/unit/support/property.h"

namespace reprise {
namespace {

using namespace std::string_literals;
using Kind = CaptureKind;

constexpr uint64_t ptr = 0x1000;
constexpr auto cwd = static_cast<uint64_t>(-100);

// Builds a raw call. It takes only the captures that the default plan would make.
class SampleCall {
 public:
  SampleCall(std::string_view name, std::array<uint64_t, 6> arguments,
             std::optional<int64_t> result = 0, Abi abi = Abi::x86_64) {
    const Signature* signature = find_syscall(abi, name);
    REQUIRE(signature != nullptr);
    raw_ = {.abi = abi,
            .number = abi == Abi::i386 ? signature->i386 : signature->x86_64,
            .arguments = arguments,
            .result = result};
    rule_number_ = raw_.number;
  }

  SampleCall& with(Capture capture) {
    static const std::vector<CaptureRule> rules = default_capture_rules();
    CHECK(std::ranges::any_of(rules, [&](const CaptureRule& rule) {
      return rule.abi == raw_.abi && rule.number == rule_number_ &&
             rule.argument == capture.argument && rule.kind == capture.kind;
    }));
    if (capture.kind == Kind::socketcall) {
      rule_number_ = socketcall_base + static_cast<int32_t>(raw_.arguments[0]);
    }
    raw_.captures.push_back(std::move(capture));
    return *this;
  }
  SampleCall& with(uint8_t argument, Kind kind, std::string bytes) {
    return with({.argument = argument, .kind = kind, .bytes = std::move(bytes)});
  }
  SampleCall& with_path(uint8_t argument, const std::string& name, const std::string& base) {
    return with(argument, Kind::string, name).with(argument, Kind::path_base, base);
  }

  DecodedCall decoded() const { return DecodedCall(raw_); }
  std::string text() const { return call_text(decoded()); }
  std::string path(size_t which = 0) const { return decoded().path(which).value_or("none"); }

 private:
  Syscall raw_;
  int32_t rule_number_ = 0;
};

template <typename Number>
std::string packed(std::initializer_list<Number> numbers) {
  return {reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(Number)};
}

std::string loopback_port_80() {
  return "\2\0\0\x50\x7f\0\0\1\0\0\0\0\0\0\0\0"s;
}

TEST_CASE("flags, modes and descriptors are decoded") {
  CHECK(SampleCall("openat", {cwd, ptr, 02001101, 0644}, 3)
            .with_path(1, "a", "/root")
            .with(0, Kind::result_descriptor, "/root/a")
            .text() ==
        R"(openat(AT_FDCWD</root>, "a", O_WRONLY|O_CREAT|O_TRUNC|O_CLOEXEC, 0644) = 3</root/a>)");
  CHECK(SampleCall("open", {0, 0x40000000, 0644}, -14).text() ==
        "open(NULL, O_RDONLY|0x40000000) = -1 EFAULT (Bad address)");
  CHECK(SampleCall("open", {0, 020200002, 0600}).text() ==
        "open(NULL, O_RDWR|O_TMPFILE, 0600) = 0");
  CHECK(SampleCall("mknod", {0, 010600}).text() == "mknod(NULL, S_IFIFO|0600, 0) = 0");
  CHECK(SampleCall("access", {0, 0}).text() == "access(NULL, F_OK) = 0");
  CHECK(SampleCall("fcntl", {1, 2, 1}).with(0, Kind::descriptor, "pipe:[7]").text() ==
        "fcntl(1<pipe:[7]>, F_SETFD, FD_CLOEXEC) = 0");
  CHECK(SampleCall("mmap", {0, 4096, 3, 0x22, 0xffffffff}, 0x7f00).text() ==
        "mmap(NULL, 4096, PROT_READ|PROT_WRITE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = 0x7f00");
  CHECK(SampleCall("openat2", {cwd, 0, ptr, 24})
            .with(2, Kind::sized_in, packed({2UL, 0UL, 8UL}))
            .text() ==
        "openat2(AT_FDCWD, NULL, {flags=O_RDWR, mode=000, resolve=RESOLVE_BENEATH}, 24) = 0");
}

TEST_CASE("results are decoded") {
  CHECK(SampleCall("exit_group", {3}, std::nullopt).text() == "exit_group(3) = ?");
  CHECK(SampleCall("pause", {}, -514).text().starts_with("pause() = ? ERESTARTNOHAND ("));
  CHECK(SampleCall("pause", {}, -4000).text() == "pause() = -1 E4000 (Unknown error)");
  CHECK(SampleCall("pause", {}, -4096).text() == "pause() = -4096");
  CHECK(SampleCall("umask", {077}, 022).text() == "umask(077) = 022");
  const Syscall unknown{.number = 500, .arguments = {1, 2}, .result = -38};
  CHECK(call_text(DecodedCall(unknown)) ==
        "syscall_0x1f4(0x1, 0x2, 0, 0, 0, 0) = -1 ENOSYS (Function not implemented)");
}

TEST_CASE("strings are escaped, and say when they are cut") {
  CHECK(SampleCall("write", {1, ptr, 9}, 9).with(1, Kind::data, "é\"\\\n\x1b\xff\0"s).text() ==
        R"(write(1, "é\"\\\n\x1b\xff\x00", 9) = 9)");
  CHECK(SampleCall("read", {0, ptr, 99}, 65).with(1, Kind::data, std::string(65, 'x')).text() ==
        "read(0, \"" + std::string(64, 'x') + "\"..., 99) = 65");
  CHECK(SampleCall("execve", {0, ptr}).with(1, Kind::string_list, "ls\0\0-l\0"s).text() ==
        R"(execve(NULL, ["ls", "", "-l"], NULL) = 0)");
  CHECK(SampleCall("execve", {0, ptr}).with({1, Kind::string_list, true, false, "ls\0-"s}).text() ==
        R"(execve(NULL, ["ls", "-"..., ...], NULL) = 0)");
  CHECK(SampleCall("getcwd", {ptr, 9}, 3).with(0, Kind::result_out, "/a\0"s).text() ==
        R"(getcwd("/a", 9) = 3)");
}

TEST_CASE("paths are made absolute by their spelling") {
  const auto removed = [](const std::string& name, const std::string& base) {
    return SampleCall("unlink", {ptr}).with_path(0, name, base).path();
  };
  CHECK(removed("a", "/") == "/a");
  CHECK(removed("./a//b/", "/root") == "/root/a/b");
  CHECK(removed("../../../etc", "/root") == "/etc");
  CHECK(removed("//etc/.", "/root") == "/etc");
  CHECK(removed("//", "/root") == "/");
  CHECK(removed("..", "/root") == "/");
  CHECK(removed("", "/root") == "none");
  CHECK(removed("a", "") == "none");
  CHECK(removed("a", "pipe:[7]") == "none");
  CHECK(SampleCall("unlink", {ptr}).with({0, Kind::string, false, true, "/etc/pa"}).path() ==
        "none");
  CHECK(SampleCall("newfstatat", {3, ptr}).with_path(1, "", "/a").path() == "/a");
  CHECK(SampleCall("utimensat", {3, 0}).with(1, Kind::path_base, "/a").path() == "/a");
  CHECK(
      SampleCall("symlink", {ptr, ptr}).with(0, Kind::string, "/t").with_path(1, "l", "/").path() ==
      "/l");
  CHECK(SampleCall("close", {3}).with(0, Kind::descriptor, "/a").path() == "/a");
  CHECK(SampleCall("close", {3}).with(0, Kind::descriptor, "pipe:[7]").path() == "none");

  const SampleCall rename =
      SampleCall("renameat", {3, ptr, 4, ptr}).with_path(1, "a", "/x").with_path(3, "b", "/y");
  CHECK(rename.path(0) == "/x/a");
  CHECK(rename.path(1) == "/y/b");
  CHECK(rename.text() == R"(renameat(3</x>, "a", 4</y>, "b") = 0)");
}

TEST_CASE("socket addresses are decoded") {
  const auto connect = [](const std::string& address) {
    return SampleCall("connect", {3, ptr, address.size()}).with(1, Kind::sized_in, address);
  };
  CHECK(
      connect(loopback_port_80()).text() ==
      R"(connect(3, {sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("127.0.0.1")}, 16) = 0)");
  CHECK(connect(loopback_port_80()).decoded().endpoint() == "127.0.0.1:80");
  CHECK(connect("\x0a\0\1\xbb"s + std::string(19, '\0') + "\1").decoded().endpoint() ==
        "[::1]:443");
  CHECK(connect("\1\0/run/a\0junk"s).path() == "/run/a");
  CHECK(connect("\1\0\0name"s).decoded().endpoint() == "@name");
  CHECK(connect("\2\0\0"s).text() == "connect(3, {sa_family=AF_INET}, 3) = 0");
}

TEST_CASE("signals and children are decoded") {
  CHECK(SampleCall("kill", {0xffffffff, 9}).text() == "kill(-1, SIGKILL) = 0");
  CHECK(SampleCall("tgkill", {1, 2, 34}).text() == "tgkill(1, 2, SIGRT_2) = 0");
  CHECK(SampleCall("clone", {0x4111}).text() ==
        "clone(CLONE_VM|CLONE_VFORK|SIGCHLD, NULL, NULL, NULL, NULL) = 0");
  CHECK(SampleCall("rt_sigsuspend", {ptr, 8}).with(0, Kind::struct_in, packed({~0x102UL})).text() ==
        "rt_sigsuspend(~[INT KILL], 8) = 0");
  CHECK(SampleCall("wait4", {5, ptr}, 5).with(1, Kind::struct_out, packed({0x8b})).text() ==
        "wait4(5, [{WIFSIGNALED(s) && WTERMSIG(s) == SIGSEGV && WCOREDUMP(s)}], 0, NULL) = 5");
  CHECK(SampleCall("wait4", {5, ptr, 1}, 0).with(1, Kind::struct_out, packed({0})).text() ==
        "wait4(5, 0x1000, WNOHANG, NULL) = 0");
}

TEST_CASE("structures are read in the layout of the call's ABI") {
  const auto arguments = [](Abi abi, std::string_view name, Kind kind, uint8_t argument,
                            const std::string& bytes) {
    return arguments_text(SampleCall(name, {}, 0, abi).with(argument, kind, bytes).decoded());
  };
  const std::string action = "0, {sa_handler=SIG_IGN, sa_mask=[INT], sa_flags=SA_RESTART}, NULL, 0";
  CHECK(arguments(Abi::x86_64, "rt_sigaction", Kind::struct_in, 1,
                  packed({1UL, 0x10000000UL, 0UL, 2UL})) == action);
  CHECK(arguments(Abi::i386, "rt_sigaction", Kind::struct_in, 1,
                  packed({1, 0x10000000, 0, 2, 0})) == action);
  const std::string info = "P_ALL, 0, {si_code=CLD_KILLED, si_pid=7, si_status=SIGTERM}, 0, NULL";
  CHECK(arguments(Abi::x86_64, "waitid", Kind::struct_out, 2, packed({17, 0, 2, 0, 7, 0, 15})) ==
        info);
  CHECK(arguments(Abi::i386, "waitid", Kind::struct_out, 2, packed({17, 0, 2, 7, 0, 15})) == info);
  CHECK(arguments(Abi::i386, "nanosleep", Kind::struct_in, 0, packed({1, 2})) ==
        "{tv_sec=1, tv_nsec=2}, NULL");
  CHECK(arguments(Abi::i386, "clock_settime64", Kind::struct_in, 1, packed({1, 1, 2, -1})) ==
        "CLOCK_REALTIME, {tv_sec=4294967297, tv_nsec=2}");
}

TEST_CASE("i386's ways of passing arguments are undone") {
  CHECK(SampleCall("pread64", {0xdead00000003, 0, 1, 2, 1}, 0, Abi::i386).text() ==
        "pread64(3, NULL, 1, 4294967298) = 0");
  CHECK(SampleCall("lseek", {3, 0xffffffff, 2}, 0, Abi::i386).text() ==
        "lseek(3, -1, SEEK_END) = 0");
  CHECK(SampleCall("mmap", {ptr}, 0x2000, Abi::i386)
            .with(0, Kind::struct_in, packed({0, 4096, 1, 2, 3, 0}))
            .text() == "mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, 3, 0) = 0x2000");
  const SampleCall send = SampleCall("socketcall", {11, ptr}, 2, Abi::i386)
                              .with(1, Kind::socketcall, packed({3, 1, 2, 0, 1, 16}))
                              .with(1, Kind::data, "hi")
                              .with(4, Kind::sized_in, loopback_port_80());
  CHECK(send.text().starts_with(R"(socketcall(sendto(3, "hi", 2, 0, {sa_family=AF_INET, )"));
  CHECK(send.decoded().endpoint() == "127.0.0.1:80");
  CHECK(SampleCall("socketcall", {99, ptr}, 0, Abi::i386).text() == "socketcall(99, 0x1000) = 0");
}

// Random registers and bytes, in the places where the decoder looks for them.
Syscall any_call_like(const CaptureRule& rule) {
  const auto small = rc::gen::inRange<uint64_t>(0, 22);
  const auto word = rc::gen::oneOf(small, rc::gen::arbitrary<uint64_t>());
  const auto bytes = rc::gen::container<std::string>(rc::gen::arbitrary<char>());
  const auto start = rc::gen::element(""s, "/"s, "\1\0"s, "\2\0"s, "\x0a\0"s);
  Syscall call{.abi = rule.abi, .number = rule.number, .result = *rc::gen::arbitrary<int64_t>()};
  for (uint64_t& argument : call.arguments) argument = *word;
  if (rule.number > socketcall_base) {
    call.number = find_syscall(Abi::i386, "socketcall")->i386;
    call.arguments[0] = rule.number - socketcall_base;
  }
  for (const Kind kind : {rule.kind, Kind::path_base, Kind::message_name, Kind::socketcall}) {
    call.captures.push_back({kind == Kind::socketcall ? uint8_t{1} : rule.argument, kind,
                             *small == 0, *small == 0, *start + *bytes});
  }
  return call;
}

TEST_CASE("any bytes decode to one printable line, and to absolute paths") {
  const std::vector<CaptureRule> rules = default_capture_rules();
  const auto property = [&] {
    const auto index = rc::gen::resize(100, rc::gen::inRange<size_t>(0, rules.size()));
    const Syscall raw = any_call_like(rules[*index]);
    const DecodedCall call(raw);
    const std::string text = call_text(call);
    RC_ASSERT(printable_line(text) == text);
    RC_ASSERT(call.path(0).value_or("/").starts_with('/'));
    RC_ASSERT(call.path(1).value_or("/").starts_with('/'));
  };
  check_property(property, 10000);
}

}  // namespace
}  // namespace reprise
