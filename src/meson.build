source_root = include_directories('.')
sources = []
libraries = []

# A folder includes only the folders before it. Likewise a sub-folder includes only its parent's own files and the
# `parts` before it in the parent's meson.build. tests/e2e/test_layers.py reads these lists.
folders = ['base', 'formula', 'isa', 'result', 'markers', 'events', 'symbols', 'phases', 'ingest', 'collect', 'exact', 'import', 'analysis', 'render', 'cli']
foreach folder : folders
  subdir(folder)
endforeach

core = declare_dependency(
  link_with: static_library('core', sources, include_directories: source_root, dependencies: libraries),
  include_directories: source_root,
  dependencies: libraries,
)
