replay_sources = files('divergence.cpp', 'replay.cpp', 'syscall_comparison.cpp')
replay_needs = [harness]

subdir('diff')
subdir('fork')
subdir('inspect')
subdir('pack')
subdir('regrade')
subdir('rerun')
subdir('verify')

replay = declare_dependency(
  link_with: static_library('replay', replay_sources, dependencies: replay_needs),
  dependencies: replay_needs,
)
