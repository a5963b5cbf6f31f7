unit_sources += files(
  'model_agent_test.cpp',
  'model_test.cpp',
  'prompt_watch_test.cpp',
  'response_test.cpp',
  'script_test.cpp',
  'step_text_test.cpp',
)
