#include "recorder/probe/kernel_layout.h"

#include <map>

#include "recorder/codec/message.h"
#include "recorder/schema/probe.capnp.h"

namespace reprise {

std::string write_layout(const KernelLayout& layout) {
  return write_message<wire::KernelLayout>([&](wire::KernelLayout::Builder out) {
    auto facts = out.initFacts(kernel_facts.size());
    for (size_t i = 0; i < kernel_facts.size(); ++i) {
      facts[i].setName(std::string(kernel_facts[i].name));
      facts[i].setValue(layout.*kernel_facts[i].value);
    }
  });
}

KernelLayout read_layout(std::string_view bytes) {
  return read_message<wire::KernelLayout>(bytes, [](wire::KernelLayout::Reader in) {
    std::map<std::string_view, uint64_t> values;
    for (const auto fact : in.getFacts()) values[fact.getName().cStr()] = fact.getValue();
    KernelLayout layout{};
    for (const auto& [name, value, finds_free_pages] : kernel_facts) {
      if (!finds_free_pages && !values.contains(name)) {
        throw DamagedData("the kernel's layout lacks " + std::string(name));
      }
      layout.*value = values[name];
    }
    return layout;
  });
}

}  // namespace reprise
