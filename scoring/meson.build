scoring_sources = files(
  'comparison.cpp',
  'correlation.cpp',
  'estimates.cpp',
  'fidelity.cpp',
  'outcome_table.cpp',
  'rarity.cpp',
  'results_table.cpp',
  'sample.cpp',
  'score_notation.cpp',
  'scores.cpp',
  'spreadsheet.cpp',
  'step_agreement.cpp',
)
scoring_needs = [recorder, cpp.find_library('csv'), dependency('glib-2.0', include_type: 'system')]

subdir('report')

library = static_library('scoring', scoring_sources, dependencies: scoring_needs)
layers += {'scoring': [library, scoring_needs]}
scoring = declare_dependency(link_with: library, dependencies: scoring_needs)
