#include "base/text.h"
#include "server/collectors/collector.h"

static void admit_custom(json_t *spec, Faults *faults) {
    if (!json_is_object(doc_get(spec, "collector.customCollector")))
        faults_error(faults, "collector.customCollector", "is required: the container that reports the metrics");
}

// These report through the REST API, so there is nothing to read.
static const CollectorType push_collector = {.name = "Push"}, none_collector = {.name = "None"},
                           custom_collector = {.name = "Custom",
                                               .source = SOURCE_CONTAINER,
                                               .sources = {"fileSystemPath"},
                                               .admit = admit_custom};

static const CollectorType *const types[] = {
    &stdout_collector, &file_collector, &event_collector,  &prometheus_collector,
    &push_collector,   &none_collector, &custom_collector, NULL,
};

const CollectorType *const *collector_types(void) {
    return types;
}

const CollectorType *collector_find(const json_t *spec) {
    const CollectorType *const *type = types;
    while (*type && !text_equal((*type)->name, doc_text(spec, "collector.kind")))
        type++;
    return *type;
}

const char *collector_default(json_t *spec, const char *parent, const char *key, const char *otherwise) {
    json_t *object = doc_ensure_object(spec, parent);
    if (!json_string_length(json_object_get(object, key)))
        json_object_set_new(object, key, json_string(otherwise));
    return doc_text(object, key);
}

void collector_admit_path(json_t *spec, const char *default_path, const char *kind, Faults *faults) {
    collector_default(spec, "source.fileSystemPath", "path", default_path);
    if (!text_equal(collector_default(spec, "source.fileSystemPath", "kind", kind), kind))
        faults_error(faults, "source.fileSystemPath.kind", "must be %s for the %s collector", kind,
                     doc_text(spec, "collector.kind"));
}

static void name_unused_sources(const CollectorType *type, json_t *sources, Faults *faults) {
    const char *name;
    json_t *source;
    json_object_foreach (sources, name, source) {
        AUTO_FREE char *field = text_format("source.%s", name);
        if (json_object_size(source) && text_index(name, type->sources) < 0)
            faults_warning(faults, field, "is not used, since collector.kind is %s", type->name);
    }
}

void collector_admit(json_t *collector, Faults *faults) {
    const char *kind = collector_default(collector, "collector", "kind", stdout_collector.name);
    const CollectorType *type = collector_find(collector);
    if (type) {
        name_unused_sources(type, doc_get(collector, "source"), faults);
        if (type->admit)
            type->admit(collector, faults);
        return;
    }
    const char *names[COUNT_OF(types)] = {0};
    for (size_t i = 0; types[i]; i++)
        names[i] = types[i]->name;
    AUTO_FREE char *list = text_join(names, ", ");
    faults_error(faults, "collector.kind", "unknown collector \"%s\"; use one of %s", kind, list);
}

json_t *collector_mark(const json_t *collector, const char *source_path) {
    const CollectorType *type = collector_find(collector);
    json_t *position = type && type->mark && source_path ? type->mark(source_path) : NULL;
    return position ? json_pack("{so}", "position", position) : NULL;
}
