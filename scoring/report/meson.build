scoring_sources += files(
  'fidelity_json.cpp',
  'fidelity_text.cpp',
  'sample_set.cpp',
  'score_files.cpp',
  'score_json.cpp',
  'score_text.cpp',
  'statistic_text.cpp',
  'trace_fidelity.cpp',
)
