project(
  'clocktick',
  'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DCT_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wno-missing-field-initializers',
  language: 'c',
)

subdir('data')
subdir('page')
subdir('src')
commands = static_library('commands', command_sources, dependencies: core)
executable('clocktick', 'src/cli/main.c', link_with: commands, dependencies: core)
executable('vtl', 'src/cli/vtl/main.c', link_with: commands, dependencies: core)
subdir('tests/unit')
