harness_sources += files(
  'action_json.cpp',
  'agent.cpp',
  'json_input.cpp',
  'script_agent.cpp',
  'step_json.cpp',
  'tool_table.cpp',
)
