# What other projects build against, whether we are installed or are their subproject.
pkgconfig = import('pkgconfig')

install_subdir('latch', install_dir: get_option('includedir'))
pkgconfig.generate(name: 'latch',
  description: 'Image processing, feature matching and tracking on the GPU and the CPU',
  libraries: latch_library,
)
meson.override_dependency('latch', latch_dep)

if have_gstreamer
  install_subdir('gst', install_dir: get_option('includedir'))
  pkgconfig.generate(name: 'gstreamer-latch-1.0',
    description: 'Results, memory and device sharing of the GStreamer elements of gst-latch',
    libraries: gst_latch_library,
    requires: ['latch = ' + meson.project_version(), 'gstreamer-1.0 ' + gst_version],
    variables: {'pluginsdir': '${libdir}/gstreamer-1.0'},
  )
  meson.override_dependency('gstreamer-latch-1.0', gst_latch_dep)

  development = environment()
  development.prepend('GST_PLUGIN_PATH', fs.parent(gst_latch_plugin.full_path()))
  meson.add_devenv(development)
endif
