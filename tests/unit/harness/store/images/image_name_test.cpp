#include "harness/store/images/image_name.h"

#include <doctest/doctest.h>

#include "recorder/system/errors.h"

namespace reprise {
namespace {

TEST_CASE("the spellings of an image's name have one canonical form") {
  const std::string in_full = qualified_name("ubuntu");
  CHECK(in_full.ends_with("/library/ubuntu"));
  CHECK(canonical_name(in_full + ":latest") == "ubuntu");
  CHECK(canonical_name("library/ubuntu:24.04") == "ubuntu:24.04");
  CHECK(canonical_name(qualified_name("team/tool:V1")) == "team/tool:V1");
  CHECK(canonical_name("reprise/base:latest") == "reprise/base");
  CHECK(canonical_name("localhost:5000/library/a:latest") == "localhost:5000/library/a");
  CHECK(qualified_name("registry.example/a") == "registry.example/a");

  const std::string digest = "@sha256:" + std::string(64, 'a');
  CHECK(canonical_name("ubuntu:24.04" + digest) == "ubuntu" + digest);
}

TEST_CASE("what is not an image name is refused") {
  for (const char* name : {"", "Ubuntu", "-v", "a b", "a:", "a/", "/a", "../a", "a//b",
                           "a@sha256:1", "a:b:c", "dir:/etc", "a\n"}) {
    INFO(std::string(name));
    CHECK_THROWS_AS(canonical_name(name), InputError);
  }
}

TEST_CASE("only a registry on this machine is spared TLS") {
  CHECK(is_on_loopback("localhost:5000/a"));
  CHECK(is_on_loopback("127.0.0.1:5000/a"));
  CHECK_FALSE(is_on_loopback("127.0.0.1.example/a"));
  CHECK_FALSE(is_on_loopback("localhost.example/a"));
  CHECK_FALSE(is_on_loopback("192.0.2.1/a"));
  CHECK_FALSE(is_on_loopback("localhost"));
}

}  // namespace
}  // namespace reprise
