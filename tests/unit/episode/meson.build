unit_sources += files('profile_test.cpp', 'quantities_test.cpp', 'reward_test.cpp', 'step_files_test.cpp')
