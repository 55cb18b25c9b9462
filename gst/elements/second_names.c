/* GStreamer's nvcodec plugin has a cudaupload, a cudadownload and sometimes a cudaconvert, but only
 * where it finds a GPU. The last plugin to register a name takes it, and nvcodec's other elements
 * need their own. So each of these names is ours only where nvcodec does not offer it. */
#include "elements.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/utsname.h>

#define NVCODEC_FILE "libgstnvcodec.so"

/* GStreamer reads each of its variables with and without a version. */
static const char *get_variable(const char *name) {
  g_autofree char *versioned = g_strconcat(name, "_1_0", NULL);
  return g_getenv(versioned) ? g_getenv(versioned) : g_getenv(name);
}

static char *default_plugin_path(void) {
  Dl_info core = {.dli_fname = ""};
  dladdr(gst_init, &core);
  g_autofree char *libraries = g_path_get_dirname(core.dli_fname);
  return g_strdup_printf("%s/gstreamer-1.0/plugins:%s/gstreamer-1.0", g_get_user_data_dir(),
                         libraries);
}

static char *plugin_path(void) {
  const char *extra = get_variable("GST_PLUGIN_PATH");
  const char *system = get_variable("GST_PLUGIN_SYSTEM_PATH");
  g_autofree char *usual = default_plugin_path();
  return g_strjoin(":", extra ? extra : "", system ? system : usual, NULL);
}

static gboolean nvcodec_is_installed(void) {
  g_autofree char *path = plugin_path();
  g_auto(GStrv) folders = g_strsplit(path, ":", -1);
  for (char **folder = folders; *folder; folder++) {
    g_autofree char *file = g_build_filename(*folder, NVCODEC_FILE, NULL);
    if (**folder && g_file_test(file, G_FILE_TEST_EXISTS))
      return TRUE;
  }
  return FALSE;
}

static char *registry_file(void) {
  struct utsname host = {0};
  uname(&host);
  const char *chosen = get_variable("GST_REGISTRY");
  return chosen ? g_strdup(chosen)
                : g_strdup_printf("%s/gstreamer-1.0/registry.%s.bin", g_get_user_cache_dir(),
                                  host.machine);
}

/* Whether the cached registry has an element of this name without our mark on it. */
static gboolean is_cached_as_theirs(const char *name, const char *mark) {
  g_autofree char *file = registry_file();
  g_autofree char *cache = NULL;
  gsize size = 0;
  g_autoptr(GString) entry = g_string_new("GstElementFactory");
  g_string_append_c(entry, '\0');
  g_string_append(entry, name);
  return g_file_get_contents(file, &cache, &size, NULL) &&
         memmem(cache, size, entry->str, entry->len + 1) &&
         !memmem(cache, size, mark, strlen(mark));
}

static gboolean nvcodec_offers(const char *name, const char *mark) {
  GstRegistry *registry = gst_registry_get();
  g_autoptr(GstPluginFeature) feature = gst_registry_lookup_feature(registry, name);
  if (feature)
    return g_strcmp0(gst_plugin_feature_get_plugin_name(feature), "latch") != 0;
  g_autoptr(GstPlugin) nvcodec = gst_registry_find_plugin(registry, "nvcodec");
  if (nvcodec)
    return FALSE;
  /* The plugin scanner knows only the plugins that it has loaded itself. If it loads nvcodec after
   * us, nvcodec takes its names. If nvcodec has not changed, only the cache has its answer. */
  return nvcodec_is_installed() && is_cached_as_theirs(name, mark);
}

static void mark_class(gpointer klass, gpointer mark) {
  gst_element_class_add_static_metadata(klass, "second-name", mark);
}

gboolean gst_latch_register_second_name(GstPlugin *plugin, const char *name, GType type) {
  /* Scan us again when nvcodec is installed, upgraded or removed. */
  g_autofree char *usual = default_plugin_path();
  gst_plugin_add_dependency_simple(
      plugin,
      "GST_PLUGIN_PATH_1_0:GST_PLUGIN_PATH:GST_PLUGIN_SYSTEM_PATH_1_0:GST_PLUGIN_SYSTEM_PATH",
      usual, NVCODEC_FILE, GST_PLUGIN_DEPENDENCY_FLAG_NONE);

  /* A type has one factory, so the second name needs a subtype. Its name is also the mark. */
  g_autofree char *subtype_name = g_strconcat(g_type_name(type), "SecondName", NULL);
  if (nvcodec_offers(name, subtype_name))
    return TRUE;
  GTypeQuery sizes;
  g_type_query(type, &sizes);
  GTypeInfo info = {.class_size = sizes.class_size,
                    .class_init = mark_class,
                    .class_data = g_intern_string(subtype_name),
                    .instance_size = sizes.instance_size};
  return gst_element_register(plugin, name, GST_RANK_NONE,
                              g_type_register_static(type, subtype_name, &info, 0));
}
