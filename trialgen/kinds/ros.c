// As much of Alibaba's Resource Orchestration Service as it takes to get one job out of a template, and back into one.
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "trialgen/kinds/pai_dlc.h"

enum { MOST_RESOLVED_BYTES = 4 << 20 }; // of all that Refs give, since one value can be referred to many times

#define ROS_VERSION "2015-09-01"
#define JOB_ALONE "is left out: a trial is the " PAI_DLC_TYPE " alone"

static const JobField SECTIONS[] = {{"ROSTemplateFormatVersion", HOLDS_TEXT, .choices = CHOICES(ROS_VERSION)},
                                    {"Parameters", HOLDS_MAP},
                                    {"Resources", HOLDS_MAP},
                                    {"Outputs", HOLDS_MAP},
                                    {"Description"},
                                    {"Metadata"},
                                    {"Conditions", .unused = JOB_ALONE},
                                    {"Locals", .unused = JOB_ALONE},
                                    {"Mappings", .unused = JOB_ALONE},
                                    {"Rules", .unused = JOB_ALONE},
                                    {"Transform", .unused = JOB_ALONE},
                                    {"Workspace", .unused = JOB_ALONE},
                                    {0}};

typedef struct {
    const json_t *declared, *values;
    size_t bytes;
    Faults *faults;
} Resolver;

static json_t *resolve(Resolver *resolver, const json_t *value, const char *place);

bool ros_is_template(const json_t *job) {
    return doc_get(job, "ROSTemplateFormatVersion") || doc_get(job, "Resources");
}

static void check_allowed(const Resolver *resolver, const char *name, const json_t *value) {
    const json_t *allowed = doc_get(json_object_get(resolver->declared, name), "AllowedValues");
    AUTO_FREE char *text = doc_scalar_text(value);
    for (size_t i = 0; i < json_array_size(allowed); i++) {
        AUTO_FREE char *choice = doc_scalar_text(json_array_get(allowed, i));
        if (text_equal(choice, text))
            return;
    }
    if (text && json_array_size(allowed))
        faults_error(resolver->faults, place_of("Parameters", name).text, "\"%.80s\" is not among its AllowedValues",
                     text);
}

static void check_bounds(const Resolver *resolver, const char *name, const json_t *value) {
    static const struct {
        const char *name;
        bool of_length, upper;
    } bounds[] = {{"MinValue"}, {"MaxValue", .upper = true}, {"MinLength", true}, {"MaxLength", true, true}};
    AUTO_FREE char *text = doc_scalar_text(value);
    double characters = 0, number, limit;
    for (const char *byte = text; byte && *byte; byte++)
        characters += (*byte & 0xC0) != 0x80;
    for (size_t i = 0; text && i < COUNT_OF(bounds); i++) {
        AUTO_FREE char *bound = doc_scalar_text(doc_get(json_object_get(resolver->declared, name), bounds[i].name));
        number = characters;
        if (bound && number_parse(bound, &limit) && (bounds[i].of_length || number_parse(text, &number)) &&
            (bounds[i].upper ? number > limit : number < limit))
            faults_error(resolver->faults, place_of("Parameters", name).text, "\"%.80s\" is beyond its %s of %s", text,
                         bounds[i].name, bound);
    }
}

// Text becomes the list or mapping that the parameter's Type says it holds.
static json_t *as_declared(const json_t *value, const char *type) {
    const char *text = json_string_value(value);
    json_t *parsed = NULL;
    if (text && text_equal(type, "Json")) {
        parsed = doc_parse_json(text, strlen(text), DOC_DEFAULT_LIMITS, &(Error){0});
    } else if (text && text_equal(type, "CommaDelimitedList")) {
        AUTO_FREE char *copy = text_copy(text);
        parsed = json_array();
        for (char *rest = *copy ? copy : NULL, *entry; (entry = strsep(&rest, ","));)
            json_array_append_new(parsed, json_string(entry + strspn(entry, " ")));
    }
    return parsed ? parsed : json_deep_copy(value);
}

// NULL for a parameter that has no value, which leaves its property out.
static json_t *refer(Resolver *resolver, const char *name, const char *place) {
    const json_t *declaration = json_object_get(resolver->declared, name),
                 *value = json_object_get(resolver->values, name);
    if (!declaration && !value && !text_equal(name, "ALIYUN::NoValue")) {
        AUTO_FREE char *hint = suggest_key(name, resolver->declared);
        faults_error(resolver->faults, place, "\"%s\" is neither a trial parameter nor among the Parameters%s", name,
                     hint);
    }
    value = value ? value : doc_get(declaration, "Default");
    if (!value || json_is_null(value))
        return NULL;
    if (resolver->bytes > MOST_RESOLVED_BYTES ||
        (resolver->bytes += json_dumpb(value, NULL, 0, JSON_ENCODE_ANY)) > MOST_RESOLVED_BYTES) {
        faults_error(resolver->faults, "", "the values of its Refs add up to over %d MiB", MOST_RESOLVED_BYTES >> 20);
        return NULL;
    }
    check_allowed(resolver, name, value);
    check_bounds(resolver, name, value);
    if (doc_get(declaration, "AllowedPattern"))
        faults_warning(resolver->faults, place_of(place_of("Parameters", name).text, "AllowedPattern").text,
                       "is not checked");
    return as_declared(value, doc_text(declaration, "Type"));
}

static void add_text(const Resolver *resolver, Buffer *out, const json_t *value, const char *place) {
    AUTO_FREE char *text = doc_scalar_text(value);
    if (text)
        buffer_add(out, text);
    else
        faults_error(resolver->faults, place, "needs text or a number for each of its parts, not %s",
                     doc_type_name(value));
}

static json_t *finish_text(const Resolver *resolver, const Buffer *out, const char *place) {
    if (out->overflowed)
        faults_error(resolver->faults, place, "gives over %d MiB", MOST_RESOLVED_BYTES >> 20);
    return doc_string(buffer_text(out));
}

static json_t *join(Resolver *resolver, const json_t *argument, const char *place) {
    json_auto_t *parts = resolve(resolver, json_array_get(argument, 1), place);
    AUTO_BUFFER Buffer out = {.limit = MOST_RESOLVED_BYTES};
    if (!json_is_array(parts))
        faults_error(resolver->faults, place, "Fn::Join takes a separator and a list");
    for (size_t i = 0; i < json_array_size(parts) && !out.overflowed; i++) {
        if (i)
            add_text(resolver, &out, json_array_get(argument, 0), place);
        add_text(resolver, &out, json_array_get(parts, i), place);
    }
    return finish_text(resolver, &out, place);
}

// ${NAME} is a parameter or one of the function's own variables, and ${!NAME} is the text ${NAME}.
static json_t *fill_in(Resolver *resolver, const json_t *argument, const char *place) {
    const char *text = json_string_value(json_is_array(argument) ? json_array_get(argument, 0) : argument);
    json_auto_t *own = resolve(resolver, json_array_get(argument, 1), place);
    if (!text) {
        faults_error(resolver->faults, place, "Fn::Sub takes text, or a list of text and a mapping");
        return NULL;
    }
    AUTO_BUFFER Buffer out = {.limit = MOST_RESOLVED_BYTES};
    for (const char *start, *end;
         !out.overflowed && (start = strstr(text, "${")) && (end = strchr(start, start[2] == '!' ? '!' : '}'));
         text = end + 1) {
        buffer_append(&out, text, start - text);
        if (*end == '!') {
            buffer_add(&out, "${");
            continue;
        }
        AUTO_FREE char *name = text_slice(start + 2, end - start - 2);
        json_auto_t *value =
            json_object_get(own, name) ? json_incref(json_object_get(own, name)) : refer(resolver, name, place);
        add_text(resolver, &out, value, place);
    }
    buffer_add(&out, text);
    return finish_text(resolver, &out, place);
}

static json_t *resolve(Resolver *resolver, const json_t *value, const char *place) {
    const char *key = json_object_size(value) == 1 ? json_object_iter_key(json_object_iter((json_t *)value)) : "";
    if (text_equal(key, "Ref") && doc_text(value, "Ref"))
        return refer(resolver, doc_text(value, "Ref"), place);
    if (text_equal(key, "Fn::Join"))
        return join(resolver, json_object_get(value, key), place);
    if (text_equal(key, "Fn::Sub"))
        return fill_in(resolver, json_object_get(value, key), place);
    if (text_starts_with(key, "Fn::"))
        faults_error(resolver->faults, place, "%s is not supported; Ref, Fn::Join and Fn::Sub are", key);
    json_t *copy = json_is_array(value)    ? json_array()
                   : json_is_object(value) ? json_object()
                                           : json_deep_copy(value),
           *member;
    size_t i;
    json_array_foreach (value, i, member)
        json_array_append_new(copy, resolve(resolver, member, place_at(place, i).text));
    json_object_foreach ((json_t *)value, key, member)
        json_object_set_new(copy, key, resolve(resolver, member, place_of(place, key).text));
    return copy;
}

// The name of the template's one job; NULL if it has none, or several.
static const char *find_job(const json_t *template) {
    const char *name, *found = NULL;
    json_t *resource;
    json_object_foreach (doc_get(template, "Resources"), name, resource) {
        if (!text_equal(doc_text(resource, "Type"), PAI_DLC_TYPE))
            continue;
        if (found)
            return NULL;
        found = name;
    }
    return found;
}

static void check_template(const json_t *template, Faults *faults) {
    Plan notes = {0};
    fields_check(&(Lowering){&notes, faults}, template, "", SECTIONS, NULL);
    faults_merge(faults, "", &notes.gaps);
    faults_free(&notes.gaps);
    const char *name;
    json_t *member;
    json_object_foreach (doc_get(template, "Resources"), name, member)
        if (!text_equal(doc_text(member, "Type"), PAI_DLC_TYPE))
            faults_warning(faults, place_of("Resources", name).text, JOB_ALONE);
    json_object_foreach (doc_get(template, "Outputs"), name, member)
        if (!text_equal(name, "JobId"))
            faults_warning(faults, place_of("Outputs", name).text, JOB_ALONE);
    if (!find_job(template))
        faults_error(faults, "Resources", "must hold exactly one resource of Type " PAI_DLC_TYPE);
}

char *ros_written_field(const json_t *written, const char *field) {
    const char *name = find_job(written);
    bool is_section = !*field || json_object_getn(written, field, strcspn(field, ".["));
    return name && !is_section ? text_format("Resources.%s.%s", name, field) : text_copy(field);
}

json_t *ros_resolve(const json_t *job, const json_t *values, Faults *faults) {
    size_t errors = faults->errors;
    if (ros_is_template(job))
        check_template(job, faults);
    const char *name = ros_is_template(job) ? find_job(job) : "";
    if (!name)
        return NULL;
    Resolver resolver = {doc_get(job, "Parameters"), values, .faults = faults};
    json_auto_t *resource = ros_is_template(job) ? resolve(&resolver, json_object_get(doc_get(job, "Resources"), name),
                                                           place_of("Resources", name).text)
                                                 : resolve(&resolver, job, "");
    return faults->errors == errors ? TAKE(resource) : NULL;
}

json_t *ros_template(const json_t *resource) {
    return json_pack("{s:s, s:{s:o}, s:{s:{s:s, s:{s:[s, s]}}}}", "ROSTemplateFormatVersion", ROS_VERSION, "Resources",
                     "Job", json_deep_copy(resource), "Outputs", "JobId", "Description", "The job's id.", "Value",
                     "Fn::GetAtt", "Job", "JobId");
}
