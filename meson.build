project('gst-latch', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'optimization=3'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DLATCH_VERSION="@0@"'.format(meson.project_version()),
  '-ffp-contract=off', # a fused multiply-add would round differently from the GPU
  '-fno-math-errno', '-fno-trapping-math',
  '-Wshadow', '-Wvla', '-Wmissing-prototypes', '-Wno-unused-parameter',
  '-Wno-missing-field-initializers',
  language: 'c',
)

fs = import('fs')
public_include = include_directories('include')
math_dep = cc.find_library('m')

# Outside the system's folders, what is installed finds our libraries from where it lies itself.
relocatable = get_option('prefix') != '/usr'
rpaths = {
  'library': relocatable ? '$ORIGIN' : '',
  'plugin': relocatable ? '$ORIGIN/..' : '',
  'tool': relocatable ? '$ORIGIN/..' / get_option('libdir') : '',
}
have_gstreamer = get_option('gstreamer').allowed()

# Each layer of liblatch is built with only the include paths that it may use.
table_include = include_directories('cuda/core/table')
math_include = include_directories('cuda/math')
layer_options = {
  'include_directories': [public_include, table_include, math_include],
  'implicit_include_directories': false,
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
}

subdir('geometry')
subdir('cuda')
if have_gstreamer
  subdir('gst')
  subdir('bindings')
endif
subdir('include')
subdir('tools')
if not meson.is_subproject()
  subdir('pipelines')
endif
if get_option('tests').disable_auto_if(meson.is_subproject()).allowed()
  subdir('tests')
endif
