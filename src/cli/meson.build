command_sources = files(
  'arguments.c',
  'commands.c',
)

parts = [
  'terminal',
  'process',
  'options',
  'measure',
  'vtl',
  'help',
  'commands',
]
foreach part : parts
  subdir(part)
endforeach

# Every page of docs/ is a topic of `help`.
command_sources += custom_target(
  output: 'topics.c',
  depfile: 'topics.d',
  command: [find_program('../../scripts/embed-docs'), meson.project_source_root() / 'docs', '@OUTPUT@', '@DEPFILE@'],
)
