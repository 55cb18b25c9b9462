/* Collects the known top-level keys of a YAML file. It reads events, not a tree, so that memory
 * stays small whatever else the file holds. */
#include "calibration_file.h"
#include "input.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

enum {
  MAX_DEPTH = 32,
  MAX_NAMES = 8,
};

/* The names are those of OpenCV's samples and of ROS, in lower case and without underscores. */
static const struct {
  const char *description;
  const char *names[MAX_NAMES];
} FIELDS[FIELD_COUNT] = {
    [FIELD_WIDTH] = {"image_width", {"imagewidth", "width"}},
    [FIELD_HEIGHT] = {"image_height", {"imageheight", "height"}},
    [FIELD_SIZE] = {"image_size", {"imagesize", "cameraresolution"}},
    [FIELD_LENS_NAME] = {"distortion_model", {"distortionmodel"}},
    [FIELD_IS_FISHEYE] = {"fisheye_model", {"fisheyemodel"}},
    [FIELD_MIRROR] = {"xi", {"xi", "xi1"}},
    [FIELD_CAMERA] = {"camera matrix (camera_matrix or K)", {"cameramatrix", "k", "mtx"}},
    [FIELD_DISTORTION] = {"distortion_coefficients",
                          {"distortioncoefficients", "distcoeffs", "distcoeff", "distcoefs", "dist",
                           "d"}},
    [FIELD_PROJECTION] = {"projection_matrix", {"projectionmatrix", "p"}},
    [FIELD_ROTATION] = {"rotation (R, or rectification_matrix in a ROS file)",
                        {"rectificationmatrix", "r", "r12"}},
    [FIELD_TRANSLATION] = {"translation between the cameras (T)", {"t", "t12"}},
    [FIELD_LEFT_CAMERA] = {"left camera matrix (M1 or K1)", {"m1", "k1", "cameramatrix1"}},
    [FIELD_RIGHT_CAMERA] = {"right camera matrix (M2 or K2)", {"m2", "k2", "cameramatrix2"}},
    [FIELD_LEFT_DISTORTION] = {"D1", {"d1", "distcoeffs1", "distortioncoefficients1"}},
    [FIELD_RIGHT_DISTORTION] = {"D2", {"d2", "distcoeffs2", "distortioncoefficients2"}},
    [FIELD_LEFT_ROTATION] = {"left rectifying rotation (R1)", {"r1"}},
    [FIELD_RIGHT_ROTATION] = {"right rectifying rotation (R2)", {"r2"}},
    [FIELD_LEFT_PROJECTION] = {"left projection matrix (P1)", {"p1"}},
    [FIELD_RIGHT_PROJECTION] = {"right projection matrix (P2)", {"p2"}},
};

typedef struct {
  yaml_parser_t parser;
  yaml_event_t event; /* the current one */
  int depth;          /* of the collections open after it */
  locale_t plain_locale;
  CalibrationFile *file;
} Reader;

const char *latch_calibration_describe(Field field) {
  return FIELDS[field].description;
}

static void simplify_key(const char *key, char simple[MAX_WORD]) {
  int length = 0;
  for (; *key && length < MAX_WORD - 1; key++)
    if (!strchr("_- ", *key))
      simple[length++] = (char)(*key >= 'A' && *key <= 'Z' ? *key - 'A' + 'a' : *key);
  simple[length] = '\0';
}

/* FIELD_COUNT if the key is not one of ours. */
static Field find_field(const char *simple_key) {
  for (Field field = 0; field < FIELD_COUNT; field++)
    for (const char *const *name = FIELDS[field].names; *name; name++)
      if (!strcmp(simple_key, *name))
        return field;
  return FIELD_COUNT;
}

static LatchStatus fail_to_parse(const Reader *reader) {
  const yaml_parser_t *parser = &reader->parser;
  if (parser->error == YAML_MEMORY_ERROR)
    return LATCH_FAIL_HOST_MEMORY();
  if (parser->error == YAML_READER_ERROR)
    return FAIL_IN_FILE(reader->file, "is not UTF-8 text: %s at byte %zu", parser->problem,
                        parser->problem_offset);
  return FAIL_IN_FILE(reader->file, "is not valid YAML at line %zu: %s",
                      parser->problem_mark.line + 1, parser->problem);
}

static LatchStatus advance(Reader *reader) {
  yaml_event_delete(&reader->event);
  if (!yaml_parser_parse(&reader->parser, &reader->event))
    return fail_to_parse(reader);
  yaml_event_type_t type = reader->event.type;
  reader->depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
  reader->depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
  if (reader->depth > MAX_DEPTH)
    return LATCH_FAIL(LATCH_ERROR_LIMIT, "%s nests deeper than the limit of %d levels",
                      reader->file->source, MAX_DEPTH);
  return LATCH_OK;
}

static const char *current_text(const Reader *reader) {
  const yaml_event_t *event = &reader->event;
  if (event->type == YAML_ALIAS_EVENT)
    return "an alias";
  return event->type == YAML_SCALAR_EVENT ? (const char *)event->data.scalar.value : "";
}

static void add_item(const Reader *reader, Value *value) {
  const char *text = current_text(reader);
  char *end = NULL;
  double number = strtod_l(text, &end, reader->plain_locale);
  if ((end == text || *end || !isfinite(number)) && !value->has_word) {
    value->has_word = true;
    snprintf(value->word, sizeof value->word, "%s", text);
  }
  if (value->count < MAX_FIELD_NUMBERS)
    value->numbers[value->count] = number;
  value->count++;
}

/* Adds every item of the node that starts at the current event, and stops at its last event. */
static LatchStatus read_items(Reader *reader, Value *value) {
  yaml_event_type_t first = reader->event.type;
  int outside = reader->depth - (first != YAML_SCALAR_EVENT && first != YAML_ALIAS_EVENT);
  for (;;) {
    if (reader->event.type == YAML_SCALAR_EVENT || reader->event.type == YAML_ALIAS_EVENT)
      add_item(reader, value);
    if (reader->depth == outside)
      return LATCH_OK;
    LATCH_TRY(advance(reader));
  }
}

/* Moves from a mapping's start, or the end of one of its values, to the start of the next value. */
static LatchStatus read_key(Reader *reader, char key[MAX_WORD], bool *ended) {
  LATCH_TRY(advance(reader));
  *ended = reader->event.type == YAML_MAPPING_END_EVENT;
  if (*ended)
    return LATCH_OK;
  snprintf(key, MAX_WORD, "%s", current_text(reader));
  LATCH_TRY(read_items(reader, &(Value){0}));
  return advance(reader);
}

/* A matrix as OpenCV and ROS write it: rows, cols and data. */
static LatchStatus read_matrix(Reader *reader, Value *value) {
  for (;;) {
    char key[MAX_WORD];
    bool ended = false;
    LATCH_TRY(read_key(reader, key, &ended));
    if (ended)
      return LATCH_OK;
    Value other = {0};
    LATCH_TRY(read_items(reader, strcmp(key, "data") ? &other : value));
    if (!strcmp(key, "rows"))
      value->rows = other.numbers[0];
    if (!strcmp(key, "cols"))
      value->columns = other.numbers[0];
  }
}

static LatchStatus keep_value(CalibrationFile *file, const Value *value) {
  char simple_key[MAX_WORD];
  simplify_key(value->key, simple_key);
  Field field = find_field(simple_key);
  /* A lone k1 or p1 is a distortion term, not one camera's matrix. */
  bool is_lone_term = field >= FIELD_LEFT_CAMERA && field < FIELD_COUNT && value->count == 1;
  if (field < FIELD_COUNT && !is_lone_term)
    return latch_calibration_add(file, field, value);
  if (is_lone_term || (strstr(simple_key, "dist") && !strstr(simple_key, "distance")))
    memcpy(file->stray_distortion_key, value->key, MAX_WORD);
  return LATCH_OK;
}

static LatchStatus read_document(Reader *reader) {
  LATCH_TRY(advance(reader));
  if (reader->event.type == YAML_SCALAR_EVENT && !*current_text(reader))
    return LATCH_OK; /* `rostopic echo` ends with an empty document */
  if (reader->event.type != YAML_MAPPING_START_EVENT)
    return FAIL_IN_FILE(reader->file, "has no YAML keys: save the calibration as .yaml or .yml, "
                                      "which OpenCV and ROS can both do");
  for (;;) {
    Value value = {0};
    bool ended = false;
    LATCH_TRY(read_key(reader, value.key, &ended));
    if (ended)
      return LATCH_OK;
    value.line = (int)reader->event.start_mark.line + 1;
    bool is_matrix = reader->event.type == YAML_MAPPING_START_EVENT;
    LATCH_TRY(is_matrix ? read_matrix(reader, &value) : read_items(reader, &value));
    LATCH_TRY(keep_value(reader->file, &value));
  }
}

static LatchStatus read_documents(Reader *reader) {
  while (reader->event.type != YAML_STREAM_END_EVENT) {
    LATCH_TRY(advance(reader));
    if (reader->event.type == YAML_DOCUMENT_START_EVENT)
      LATCH_TRY(read_document(reader));
  }
  return LATCH_OK;
}

/* OpenCV's "%YAML:1.0" is not YAML. As a comment it keeps the line numbers right. */
static void comment_out_headers(char *text) {
  for (char *header = text; (header = strstr(header, "%YAML")); header++)
    *header = '#';
}

/* The parser's complaints do not help with characters that cannot be seen. */
static LatchStatus blame_invisible_characters(const char *text) {
  const char *culprits = strstr(text, "\xc2\xa0") ? "no-break spaces"
                         : strstr(text, "\n\t")   ? "tabs"
                                                  : NULL;
  if (!culprits)
    return LATCH_ERROR_FILE;
  return LATCH_FAIL(LATCH_ERROR_FILE, "%s; it holds %s, and YAML needs plain spaces",
                    latch_last_error()->message, culprits);
}

LatchStatus latch_calibration_read(const char *path, CalibrationFile *file) {
  char *text = NULL;
  size_t length = 0;
  LATCH_TRY(latch_file_read(path, "calibration", &text, &length));
  comment_out_headers(text);
  *file = (CalibrationFile){0};
  snprintf(file->source, sizeof file->source, "the calibration file %s", path);

  Reader reader = {.file = file, .plain_locale = newlocale(LC_ALL_MASK, "C", NULL)};
  LatchStatus status = LATCH_OK;
  if (reader.plain_locale && yaml_parser_initialize(&reader.parser)) {
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, length);
    status = read_documents(&reader);
    if (status == LATCH_ERROR_FILE)
      status = blame_invisible_characters(text);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
  } else {
    status = LATCH_FAIL_HOST_MEMORY();
  }
  if (reader.plain_locale)
    freelocale(reader.plain_locale);
  free(text);
  return status;
}
