harness_sources += files(
  'boot_files.cpp',
  'booted_kernel.cpp',
  'hardware.cpp',
  'installation.cpp',
  'machine_files.cpp',
  'monitor.cpp',
  'qemu.cpp',
)
harness_needs += dependency('libbpf')
