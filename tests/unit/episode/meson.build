unit_sources += files('profile_test.cpp', 'quantities_test.cpp', 'reward_test.cpp', 'step_files_test.cpp')
unit_sources += files('episode_test.cpp', 'fake_sandbox.cpp', 'going_back_test.cpp')
