gst_latch_plugin = shared_module('gstlatch',
  run_command(list_files, 'base/*.c *.c', check: true).stdout().split(),
  dependencies: [gst_latch_dep, gst_base_dep, gst_video_dep, dependency('gdk-pixbuf-2.0'),
    cc.find_library('dl'), math_dep],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_rpath: rpaths['plugin'],
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)
