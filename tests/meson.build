unit_sources = files('unit/main.cpp')
foreach area : [
  'agents',
  'batch',
  'checkpoints',
  'decoder',
  'diff',
  'episode',
  'inspect',
  'network',
  'policy',
  'recorder',
  'scenario',
  'scoring',
  'store',
  'tampering',
  'verify',
]
  subdir('unit' / area)
endforeach

unit_tests = executable(
  'unit-tests',
  unit_sources,
  dependencies: [replay, scoring, cpp.find_library('rapidcheck')],
  override_options: ['optimization=0'],
  build_by_default: false,
)
test('unit', unit_tests, suite: 'unit')
test('kvm', find_program('kvm/run'), suite: 'kvm', depends: reprise, env: {'REPRISE_BINARY': reprise.full_path()}, timeout: 0)

subdir('fuzz')
