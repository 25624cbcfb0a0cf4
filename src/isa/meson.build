libraries += cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
# Capstone is loaded when it is needed (see base/lazy.h).
libraries += dependency('capstone', include_type: 'system').partial_dependency(compile_args: true, includes: true)
sources += files(
  'aarch64_classify.c',
  'aarch64_decode.c',
  'aarch64_patterns.c',
  'aarch64_text.c',
  'dispatch.c',
  'x86_classify.c',
  'x86_common.c',
  'x86_dataflow.c',
  'x86_decode.c',
  'x86_names.c',
  'x86_operand_form.c',
  'x86_operation.c',
  'x86_text.c',
)
