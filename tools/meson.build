tool_dependencies = {
  'devices': [],
  'train': [dependency('gdk-pixbuf-2.0'), math_dep],
  'bench': [dependency('gdk-pixbuf-2.0'), math_dep, dependency('gstreamer-app-1.0'),
    dependency('gstreamer-video-1.0'), dependency('json-glib-1.0'), get_variable('gst_latch_dep', [])],
}
foreach name, dependencies : tool_dependencies
  sources = run_command(list_files, '@0@.c @0@/*.c'.format(name), check: true).stdout().split()
  if sources.length() > 0
    executable('latch-' + name, sources, dependencies: [latch_dep, dependencies], install: true)
  endif
endforeach
