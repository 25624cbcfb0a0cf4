# Joined by Python, which Meson needs anyway, so building needs no Node.js.
page_source = custom_target(
  input: ['bundle.py', 'index.html'],
  output: 'page_text.c',
  depfile: 'page_text.d',
  command: [find_program('python3'), '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
)
