unit_sources += files('model_test.cpp', 'script_test.cpp', 'step_text_test.cpp')
