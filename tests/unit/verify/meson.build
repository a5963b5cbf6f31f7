golden = configuration_data()
golden.set_quoted('GOLDEN_TRACE', meson.project_source_root() / 'tests/golden/format-1.trace')
unit_sources += [files('forgery_test.cpp'), configure_file(output: 'golden.h', configuration: golden)]
