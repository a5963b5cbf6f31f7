harness_sources = []
harness_needs = [recorder, json, libarchive, re2, threads]

subdir('host')
subdir('guest')
subdir('store')
subdir('images')
subdir('gc')
subdir('scenario')
subdir('agents')
subdir('sandbox')
subdir('vm')
subdir('tcg')
subdir('kvm')
subdir('container')
subdir('backends')
subdir('checkpoints')
subdir('network')
subdir('policy')
subdir('tampering')
subdir('episode')
subdir('batch')

harness = declare_dependency(
  link_with: static_library('harness', harness_sources, dependencies: harness_needs),
  dependencies: harness_needs,
)
