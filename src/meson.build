source_root = include_directories('.')
sources = []
libraries = []

# A folder includes only the folders before it; tests/e2e/test_layers.py reads this list.
folders = ['base', 'formula', 'isa', 'result', 'events', 'symbols', 'phases', 'ingest', 'collect', 'exact', 'import', 'analysis', 'render', 'cli']
foreach folder : folders
  subdir(folder)
endforeach

core = declare_dependency(
  link_with: static_library('core', sources, include_directories: source_root, dependencies: libraries),
  include_directories: source_root,
  dependencies: libraries,
)
