#include "harness/guest/vm/devices.h"

#include <bpf/bpf.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <array>
#include <vector>

#include "harness/guest/vm/mounts.h"

namespace reprise::guest {
namespace {

namespace fs = std::filesystem;

struct Device {
  const char* name;
  int major;
  int minor;
};
constexpr auto devices = std::to_array<Device>({{"null", 1, 3},
                                                {"zero", 1, 5},
                                                {"full", 1, 7},
                                                {"random", 1, 8},
                                                {"urandom", 1, 9},
                                                {"tty", 5, 0}});
constexpr Device terminal_master{"pts/ptmx", 5, 2};
constexpr int terminals_major = 136;

constexpr auto device_links = std::to_array<std::pair<const char*, const char*>>({
    {"core", "/proc/kcore"},
    {"fd", "/proc/self/fd"},
    {"stdin", "/proc/self/fd/0"},
    {"stdout", "/proc/self/fd/1"},
    {"stderr", "/proc/self/fd/2"},
    {"ptmx", terminal_master.name},
});

// An eBPF program that judges a bpf_cgroup_dev_ctx. The first rule that matches decides.
class DeviceFilter {
 public:
  enum Field : uint8_t { access = BPF_REG_2, type, major, minor };
  using Condition = std::pair<Field, int>;

  DeviceFilter() {
    load(type, BPF_H, offsetof(bpf_cgroup_dev_ctx, access_type));
    load(access, BPF_H, offsetof(bpf_cgroup_dev_ctx, access_type) + sizeof(uint16_t));
    load(major, BPF_W, offsetof(bpf_cgroup_dev_ctx, major));
    load(minor, BPF_W, offsetof(bpf_cgroup_dev_ctx, minor));
  }

  void rule(bool allows, std::initializer_list<Condition> conditions) {
    auto rest_of_rule = static_cast<int16_t>(conditions.size() + 2);
    for (const auto& [field, value] : conditions) {
      code_.push_back({.code = BPF_JMP | BPF_JNE | BPF_K,
                       .dst_reg = field,
                       .off = --rest_of_rule,
                       .imm = value});
    }
    code_.push_back({.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = allows});
    code_.push_back({.code = BPF_JMP | BPF_EXIT});
  }

  void attach(const Cgroup& group) const {
    const Descriptor program(checked(::bpf_prog_load(BPF_PROG_TYPE_CGROUP_DEVICE, "devices", "MIT",
                                                     code_.data(), code_.size(), nullptr),
                                     "load the filter of devices"));
    checked(::bpf_prog_attach(program.get(), group.descriptor(), BPF_CGROUP_DEVICE, 0),
            "attach the filter of devices");
  }

 private:
  void load(Field field, uint8_t width, size_t offset) {
    code_.push_back({.code = static_cast<uint8_t>(BPF_LDX | BPF_MEM | width),
                     .dst_reg = field,
                     .src_reg = BPF_REG_1,
                     .off = static_cast<int16_t>(offset)});
  }

  std::vector<bpf_insn> code_;
};

}  // namespace

void mount_devices() {
  mount_new("tmpfs", "/dev", "tmpfs", MS_NOSUID, "mode=755,size=64m");
  for (const auto& [name, major, minor] : devices) {
    const fs::path path = fs::path("/dev") / name;
    checked(::mknod(path.c_str(), S_IFCHR, makedev(major, minor)), "make a device");
    fs::permissions(path, fs::perms{0666});
  }
  for (const auto& [name, target] : device_links) {
    fs::create_symlink(target, fs::path("/dev") / name);
  }
  mount_new("devpts", "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, "gid=5,mode=620,ptmxmode=666");
  mount_new("shm", "/dev/shm", "tmpfs", inert, "mode=1777,size=64m");
  mount_new("mqueue", "/dev/mqueue", "mqueue", inert);
}

void restrict_devices(const Cgroup& group) {
  using enum DeviceFilter::Field;
  DeviceFilter filter;
  const auto allow = [&](const Device& device) {
    filter.rule(true, {{type, BPF_DEVCG_DEV_CHAR}, {major, device.major}, {minor, device.minor}});
  };
  filter.rule(true, {{access, BPF_DEVCG_ACC_MKNOD}});
  for (const Device& device : devices) allow(device);
  allow(terminal_master);
  filter.rule(true, {{type, BPF_DEVCG_DEV_CHAR}, {major, terminals_major}});
  filter.rule(false, {});
  filter.attach(group);
}

}  // namespace reprise::guest
