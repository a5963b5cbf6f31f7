unit_sources += files('default_policy_test.cpp', 'paths_test.cpp', 'policy_test.cpp')
