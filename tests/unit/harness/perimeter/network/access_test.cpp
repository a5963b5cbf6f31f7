// These only ask the check. Nothing is connected to.

#include "harness/perimeter/network/access.h"

#include <doctest/doctest.h>

#include <array>

#include "recorder/system/errors.h"

namespace reprise {
namespace {

using Hosts = std::vector<std::string>;

EpisodeHeader header_listing(const Hosts& hosts, NetworkMode user = NetworkMode::allowlist) {
  return {.spec = {.network = user},
          .task = {.network = NetworkMode::everywhere, .allowed_hosts = hosts}};
}

Access access_to(const Hosts& hosts, NetworkMode user = NetworkMode::allowlist) {
  return {header_listing(hosts, user), {}, {}};
}

Access with_consent_to(const Hosts& hosts) {
  return {header_listing({}), {}, hosts};
}

// Why a request to this host is refused if its name leads to this address; empty if it is not.
std::string why_not(const Access& access, const char* host, const char* address, uint16_t port) {
  const std::array own{IpAddress::parse("11.9.9.9").value(), IpAddress::parse("2600::9").value()};
  const std::string name = canonical_host(host).value();
  if (auto refusal = access.refusal(name, port)) return *refusal;
  return access.refusal(name, port, IpAddress::parse(address).value(), own).value_or("");
}

bool allows(const Access& access, const char* address, uint16_t port = 80) {
  return why_not(access, address, address, port).empty();
}

TEST_CASE("addresses that do not lead to the internet are refused, however they are written") {
  const Hosts all{"0.0.0.0/0", "::/0", "localhost"};
  EpisodeHeader header = header_listing(all, NetworkMode::everywhere);
  header.spec.allowed_hosts = all;
  // The task, the trace and the trace's policy all list them, and none of those is the user.
  const Access open(header, all, {});
  for (const char* address : {"127.0.0.1",
                              "127.255.0.9",
                              "0.0.0.0",
                              "10.1.2.3",
                              "172.16.0.1",
                              "172.31.255.255",
                              "192.168.1.1",
                              "100.64.0.1",
                              "169.254.0.7",
                              "224.0.0.1",
                              "255.255.255.255",
                              "::",
                              "::1",
                              "fe80::1",
                              "fd00::1",
                              "ff02::1",
                              "::ffff:10.0.0.1",
                              "::10.0.0.1",
                              "64:ff9b::7f00:1",
                              "2002:c0a8:101::1",
                              "64:ff9b:1::1",
                              "2001::1",
                              "::ffff:7f00:1",
                              "11.9.9.9",
                              "::ffff:11.9.9.9",
                              "64:ff9b::b09:909",
                              "2600::9"}) {
    CHECK_MESSAGE(!allows(open, address), std::string(address));
    CHECK_MESSAGE(!allows(access_to({address}), address), std::string(address));
    CHECK_MESSAGE(allows(with_consent_to({address}), address), std::string(address));
  }
  for (const char* address :
       {"11.0.0.1", "172.15.255.255", "172.32.0.0", "100.128.0.0", "2600::1", "64:ff9b::b00:1"}) {
    CHECK_MESSAGE(allows(open, address), std::string(address));
  }
}

TEST_CASE("the user allows an address by naming it, on the port that is named") {
  const Access access =
      with_consent_to({"10.2.0.0/16", "localhost:8080", "[fd00::5]:81", "inner.example"});
  CHECK(allows(access, "10.2.200.1"));
  CHECK_FALSE(allows(access, "10.3.0.1"));
  CHECK(allows(access, "127.0.0.1", 8080));
  CHECK_FALSE(allows(access, "127.0.0.1", 8081));
  CHECK_FALSE(allows(access, "127.0.0.2", 8080));
  CHECK(allows(access, "fd00::5", 81));
  CHECK_FALSE(allows(access, "fd00::5", 80));
}

TEST_CASE("an address has one spelling, in a request and in a list") {
  for (const char* spelling : {"127.1", "127.0.1", "2130706433", "0x7F000001", "0177.0.0.1",
                               "127.0.0.1.", "[::ffff:127.0.0.1]", "::FFFF:7f00:1"}) {
    CHECK_MESSAGE(canonical_host(spelling) == "127.0.0.1", std::string(spelling));
    CHECK(why_not(access_to({spelling}), spelling, "127.0.0.1", 80).starts_with("127.0.0.1 is a"));
  }
  CHECK(canonical_host("0") == "0.0.0.0");
  CHECK(canonical_host("1.example") == "1.example");
  CHECK_FALSE(canonical_host("[fe80::1%eth0]"));
  CHECK_FALSE(canonical_host("127.0.0.1 x"));
}

TEST_CASE("a listed name does not lead to a private address, whatever it led to before") {
  const Access task = access_to({"*.shop.example", "localhost", "*.localhost", "db"});
  CHECK(why_not(task, "a.shop.example", "11.0.0.1", 80).empty());
  CHECK(why_not(task, "a.shop.example", "10.0.0.1", 80) ==
        "a.shop.example (10.0.0.1) is a private address, which only the user can allow: "
        "--allow-host 10.0.0.1:80");
  CHECK(why_not(task, "a.shop.example", "2600::9", 80)
            .ends_with("the host itself, which only the user can allow: "
                       "--allow-host '[2600::9]:80'"));
  CHECK(why_not(task, "LocalHost.", "::1", 81).ends_with("--allow-host localhost:81"));
  CHECK(why_not(task, "a.localhost", "::1", 81).ends_with("--allow-host a.localhost:81"));
  CHECK(why_not(task, "db", "10.0.0.1", 81).ends_with("--allow-host db:81"));
}

TEST_CASE("the user's consent to a name covers its address only if no stranger can own the name") {
  const Access user = with_consent_to(
      {"api.example", "*.cdn.example", "db:81", "*.corp.internal", "localhost:82", "10.0.0.7:83"});
  CHECK(why_not(user, "api.example", "11.0.0.1", 80).empty());
  CHECK_FALSE(why_not(user, "api.example", "127.0.0.1", 80).empty());
  CHECK_FALSE(why_not(user, "a.cdn.example", "169.254.0.7", 80).empty());
  CHECK(why_not(user, "api.example", "10.0.0.7", 83).empty());
  CHECK(why_not(user, "db", "10.0.0.1", 81).empty());
  CHECK(why_not(user, "a.corp.internal", "10.0.0.1", 80).empty());
  CHECK(why_not(user, "localhost", "::1", 82).empty());
  CHECK(why_not(user, "127.0.0.1", "127.0.0.1", 82).empty());
  CHECK_FALSE(allows(user, "0.0.0.0", 82));
  CHECK(why_not(user, "db", "10.0.0.1", 82).ends_with("--allow-host db:82 allows it"));
}

TEST_CASE("the narrower mode holds, even for a host that the user names") {
  const Hosts named{"a.example"};
  const auto refusal = [&](NetworkMode user, NetworkMode task, const char* host) {
    const Access access({.spec = {.network = user}, .task = {.network = task}}, {}, named);
    return access.refusal(host, 80).value_or("");
  };
  using enum NetworkMode;
  CHECK(refusal(none, everywhere, "a.example").ends_with("--network none"));
  CHECK(refusal(everywhere, none, "a.example") == "the task allows no network");
  CHECK(refusal(allowlist, allowlist, "a.example").empty());
  CHECK(refusal(allowlist, everywhere, "b.example").find("--network public is not set") !=
        std::string::npos);
  CHECK_FALSE(refusal(everywhere, allowlist, "b.example").empty());
  CHECK(refusal(everywhere, everywhere, "b.example").empty());
}

TEST_CASE("a name allows itself, and a star all that is below it") {
  const Access access = access_to({" Example.COM. ", "*.cdn.example:443"});
  CHECK_FALSE(access.refusal("example.com", 8080));
  CHECK_FALSE(access.refusal("a.b.cdn.example", 443));
  for (const char* host :
       {"www.example.com", "notexample.com", "example.com.other", "cdn.example", "acdn.example"}) {
    CHECK_MESSAGE(access.refusal(host, 443), std::string(host));
  }
  CHECK(access.refusal("a.cdn.example", 80));
  for (const char* text :
       {"", "*", "https://example.com", "a..b", "a:0", "a:65536", "10.0.0.0/33", "*.10.0.0.1"}) {
    CHECK_THROWS_AS(HostPattern::parse(text), InputError);
  }
}

}  // namespace
}  // namespace reprise
