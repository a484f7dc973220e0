#include "server/spec/nas.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "server/spec/parameters.h"

// As Python prints them, in Katib's order.
static const Setting darts_defaults[] = {
    {"num_epochs", "50"},         {"w_lr", "0.025"},        {"w_lr_min", "0.001"},   {"w_momentum", "0.9"},
    {"w_weight_decay", "0.0003"}, {"w_grad_clip", "5.0"},   {"alpha_lr", "0.0003"},  {"alpha_weight_decay", "0.001"},
    {"batch_size", "128"},        {"num_workers", "4"},     {"init_channels", "16"}, {"print_step", "50"},
    {"num_nodes", "4"},           {"stem_multiplier", "3"},
};

// Infinite for a continuous parameter.
static double value_count(const Parameter *parameter) {
    if (parameter->choices)
        return (double)parameter->choice_count;
    if (parameter->step == 0)
        return INFINITY;
    return round((parameter_snap(parameter, parameter->max) - parameter->min) / parameter->step) + 1;
}

static json_t *nth_value(const Parameter *parameter, size_t n) {
    if (parameter->choices)
        return json_string(parameter->choices[n]);
    double value = parameter_snap(parameter, parameter->min + (double)n * parameter->step);
    return parameter->type == PARAMETER_INT ? json_integer((json_int_t)value) : json_real(value);
}

// Returns how many variants the operation has.
static double check_operation(json_t *operation, size_t position, bool enas, Faults *faults) {
    AUTO_FREE char *field = text_format("spec.nasConfig.operations[%zu].parameters", position);
    json_auto_t *usable = parameters_check(doc_get(operation, "parameters"), field, faults);
    Space space = parameters_load(usable);
    double variants = 1;
    for (size_t i = 0; i < space.count; i++) {
        AUTO_FREE char *step = text_format("%s[%zu].feasibleSpace.step", field, i);
        AUTO_FREE char *when = text_format("%s[%zu].when", field, i);
        double count = value_count(&space.parameters[i]);
        if (space.parameters[i].when_count)
            faults_error(faults, when, "an operation's parameter cannot be conditional");
        if (isinf(count))
            faults_error(faults, step, "is required, since an operation has a variant for each value");
        else if (enas || i == 0)
            variants *= count;
    }
    space_free(&space);
    return variants;
}

void nas_check(json_t *nas, const char *algorithm, const Limits *limits, Faults *faults) {
    bool enas = search_capabilities(algorithm) & SAMPLER_CHOOSES_LAYERS;
    if (algorithm && !(search_capabilities(algorithm) & SAMPLER_LAYERS))
        faults_error(faults, "spec.algorithm.algorithmName", "nasConfig needs enas or darts, not %s", algorithm);
    if (enas && !json_array_size(doc_get(nas, "graphConfig.inputSizes")))
        faults_error(faults, "spec.nasConfig.graphConfig.inputSizes", "is required for enas");
    if (enas && !json_array_size(doc_get(nas, "graphConfig.outputSizes")))
        faults_error(faults, "spec.nasConfig.graphConfig.outputSizes", "is required for enas");
    size_t layers = doc_integer(nas, "graphConfig.numLayers", 0), decisions = layers * (layers + 1) / 2;
    if (enas && decisions > limits->parameters)
        faults_error(faults, "spec.nasConfig.graphConfig.numLayers",
                     "%zu layers have %zu operations and skips to choose, more than the limit of %zu parameters",
                     layers, decisions, limits->parameters);
    double variants = 0;
    json_t *operation;
    size_t i;
    json_array_foreach (doc_get(nas, "operations"), i, operation)
        variants += check_operation(operation, i, enas, faults);
    if (variants > (double)limits->list_entries)
        faults_error(faults, "spec.nasConfig.operations", "they have %s variants, more than the limit of %zu",
                     number_text(variants).text, limits->list_entries);
}

// Adds every combination of values from parameter `next` on, the last one changing fastest.
static void add_variants(json_t *variants, const char *type, const Space *space, size_t next, json_t *values) {
    if (next == space->count) {
        json_array_append_new(variants, json_pack("{s:I, s:s, s:o}", "opt_id", (json_int_t)json_array_size(variants),
                                                  "opt_type", type, "opt_params", json_copy(values)));
        return;
    }
    const Parameter *parameter = &space->parameters[next];
    for (size_t n = 0, count = (size_t)value_count(parameter); n < count; n++) {
        json_object_set_new(values, parameter->name, nth_value(parameter, n));
        add_variants(variants, type, space, next + 1, values);
    }
}

static Parameter operation_choice(size_t layer, size_t count) {
    Parameter choice = {.name = text_format("layer-%zu", layer),
                        .type = PARAMETER_CATEGORICAL,
                        .choice_count = count,
                        .choices = NEW_ARRAY(char *, count + 1)};
    for (size_t id = 0; id < count; id++) {
        choice.choices[id] = text_format("%zu", id);
        map_put(&choice.positions, TEXT_KEY(choice.choices[id]), &choice.choices[id]);
    }
    return choice;
}

void nas_load(ExperimentSpec *spec, const json_t *nas) {
    size_t layers = spec->problem.layer_count = doc_integer(nas, "graphConfig.numLayers", 1), i;
    if (!(search_capabilities(spec->problem.algorithm) & SAMPLER_CHOOSES_LAYERS))
        return;
    spec->operations = json_array();
    json_t *operation;
    json_array_foreach (doc_get(nas, "operations"), i, operation) {
        Space space = parameters_load(doc_get(operation, "parameters"));
        json_auto_t *values = json_object();
        add_variants(spec->operations, doc_text(operation, "operationType"), &space, 0, values);
        space_free(&space);
    }
    Space *space = &spec->space;
    space->parameters = NEW_ARRAY(Parameter, layers * (layers + 1) / 2);
    for (size_t layer = 0; layer < layers; layer++) {
        space->parameters[space->count++] = operation_choice(layer, json_array_size(spec->operations));
        for (size_t from = 0; from < layer; from++)
            space->parameters[space->count++] = (Parameter){
                .name = text_format("layer-%zu-skip-%zu", layer, from), .type = PARAMETER_INT, .max = 1, .step = 1};
    }
}

// Quotes inside the text are escaped by number, so that they survive the trial's swapping of ' for ".
static void write_quoted(Buffer *out, const char *text) {
    buffer_add_char(out, '\'');
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || strchr("'\"\\", *text))
            buffer_format(out, "\\u%04x", *text);
        else
            buffer_add_char(out, *text);
    buffer_add_char(out, '\'');
}

// Python's json.dumps, with single quotes.
static void write_value(Buffer *out, const json_t *value) {
    size_t written = 0;
    const char *key;
    json_t *member;
    if (json_is_object(value)) {
        buffer_add_char(out, '{');
        json_object_foreach ((json_t *)value, key, member) {
            buffer_add(out, written++ ? ", " : "");
            write_quoted(out, key);
            buffer_add(out, ": ");
            write_value(out, member);
        }
        buffer_add_char(out, '}');
    } else if (json_is_array(value)) {
        buffer_add_char(out, '[');
        json_array_foreach (value, written, member) {
            buffer_add(out, written ? ", " : "");
            write_value(out, member);
        }
        buffer_add_char(out, ']');
    } else if (json_is_string(value)) {
        write_quoted(out, json_string_value(value));
    } else {
        AUTO_FREE char *text = doc_to_json(value);
        buffer_format(out, "%s%s", text, json_is_real(value) && !strpbrk(text, ".e") ? ".0" : "");
    }
}

static json_t *as_text(const json_t *value) {
    AUTO_BUFFER Buffer text = {0};
    write_value(&text, value);
    return json_string(buffer_text(&text));
}

static json_t *enas_assignments(const ExperimentSpec *spec, const json_t *graph, const double *point) {
    json_auto_t *architecture = json_array();
    json_auto_t *config =
        json_pack("{s:O, s:O, s:O, s:{}}", "num_layers", doc_get(graph, "numLayers"), "input_sizes",
                  doc_get(graph, "inputSizes"), "output_sizes", doc_get(graph, "outputSizes"), "embedding");
    for (size_t layer = 0; layer < spec->problem.layer_count; layer++) {
        json_object_set(doc_get(config, "embedding"), number_text(*point).text,
                        json_array_get(spec->operations, (size_t)*point));
        json_t *decisions = json_array();
        for (size_t i = 0; i <= layer; i++)
            json_array_append_new(decisions, json_integer((json_int_t)*point++));
        json_array_append_new(architecture, decisions);
    }
    return json_pack("{s:o, s:o}", "architecture", as_text(architecture), "nn_config", as_text(config));
}

static void add_darts_primitives(json_t *primitives, const json_t *operation) {
    const char *type = doc_text(operation, "operationType");
    Space space = parameters_load(doc_get(operation, "parameters"));
    bool bare = !space.count || text_equal(type, "skip_connection");
    if (bare)
        json_array_append_new(primitives, json_string(type));
    for (size_t n = 0; !bare && n < (size_t)value_count(space.parameters); n++) {
        json_auto_t *value = nth_value(space.parameters, n);
        AUTO_FREE char *size = doc_scalar_text(value);
        json_array_append_new(primitives, json_sprintf("%s_%sx%s", type, size, size));
    }
    space_free(&space);
}

static json_t *darts_assignments(const ExperimentSpec *spec, const json_t *operations) {
    json_auto_t *settings = json_object(), *primitives = json_array();
    for (size_t i = 0; i < COUNT_OF(darts_defaults); i++)
        json_object_set_new(settings, darts_defaults[i].name,
                            json_loads(darts_defaults[i].value, JSON_DECODE_ANY, NULL));
    for (size_t i = 0; i < spec->problem.settings.count; i++) {
        Setting given = spec->problem.settings.items[i];
        json_object_set_new(settings, given.name,
                            text_equal(given.value, "None") ? json_null() : json_string(given.value));
    }
    for (size_t i = 0; i < json_array_size(operations); i++)
        add_darts_primitives(primitives, json_array_get(operations, i));
    return json_pack("{s:o, s:o, s:o}", "algorithm-settings", as_text(settings), "search-space", as_text(primitives),
                     "num-layers", json_sprintf("%zu", spec->problem.layer_count));
}

json_t *nas_assignments(const ExperimentSpec *spec, const double *point) {
    const json_t *nas = doc_get(spec->manifest, "spec.nasConfig");
    return spec->operations ? enas_assignments(spec, doc_get(nas, "graphConfig"), point)
                            : darts_assignments(spec, doc_get(nas, "operations"));
}
