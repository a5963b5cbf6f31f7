recorder_sources += files('json_text.cpp', 'junit.cpp', 'output_file.cpp', 'text_lines.cpp')
