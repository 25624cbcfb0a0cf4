# Each name is a cmocka program, test_NAME.c. tests/e2e/test_units.py runs them.
units = [
  'base',
  'ingest',
  'symbols',
  'isa',
  'formula',
  'result',
  'skid',
  'mask',
  'forms',
  'shape',
  'intervals',
  'pieces',
  'ceilings',
]

cmocka = dependency('cmocka', required: false)
if cmocka.found()
  foreach unit : units
    executable('test_' + unit, 'test_@0@.c'.format(unit), dependencies: [core, cmocka])
  endforeach
endif

executable('show_events', 'show_events.c', dependencies: core)

executable('list_instructions', 'list_instructions.c', dependencies: core)
