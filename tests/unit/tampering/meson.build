unit_sources += files('downloads_test.cpp', 'machinery_test.cpp', 'shell_script_test.cpp')
