libraries += cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
sources += files(
  'instruction.c',
  'x86_classify.c',
  'x86_common.c',
  'x86_decode.c',
  'x86_names.c',
  'x86_text.c',
)
