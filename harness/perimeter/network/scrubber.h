// Takes secrets out of a stream, however it is cut.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reprise {

class Scrubber {
 public:
  // The secret as it is, and as it looks in JSON, HTML, a URL, hex or base64.
  void add(std::string_view secret, const std::string& replacement);

  bool empty() const { return forms_.empty(); }

  // It holds back the end of the last line, as long as a secret could be. How much does not depend
  // on whether that looks like a secret's start, or the guest could guess one letter by letter.
  std::string feed(std::string_view bytes);
  std::string finish();

  std::string clean(std::string_view whole) const;

 private:
  struct Form {
    std::string text;
    std::string replacement;
  };

  std::string release(size_t count);

  std::vector<Form> forms_;  // the longest first
  std::string held_;
};

}  // namespace reprise
