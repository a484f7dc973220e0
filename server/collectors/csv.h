// A file of comma-separated values, read record by record: a header row, then reports.
//
// A logger that meets a new metric writes the file again with one more column. The rows that were read before are then
// passed over, provided that they still hold the same values.
#pragma once

#include "server/collectors/sink.h"

typedef struct CsvTable CsvTable;

// `saved` is from csv_to_json, or NULL.
CsvTable *csv_new(const MetricSink *sink, const json_t *saved);
json_t *csv_to_json(const CsvTable *table);
void csv_free(CsvTable *table);

// The line end after the record that starts at `at`, or `end`. A quoted cell may hold line ends.
const char *csv_record_end(const char *at, const char *end);
// Whether one of several cells of the record is `name`.
bool csv_names_column(const char *record, const char *name);

bool csv_has_header(const CsvTable *table);
// Takes the record only if it is a header row.
bool csv_read_header(CsvTable *table, MetricSink *sink, const char *record);
// The records that follow are from the top of the file.
void csv_rewind(CsvTable *table);
// False if the rows that were passed over turn out to be new: the caller must read from the top again.
bool csv_read(CsvTable *table, MetricSink *sink, const char *record);
// At the end of a finished file, with the same meaning.
bool csv_finish(CsvTable *table);
