replay = declare_dependency(
  link_with: static_library(
    'replay',
    files('divergence.cpp', 'replay.cpp', 'syscall_comparison.cpp'),
    dependencies: harness,
  ),
  dependencies: harness,
)
