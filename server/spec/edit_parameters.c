// Edits of the list of parameters, which are matched by name.
#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "server/spec/difference.h"
#include "server/spec/editing.h"
#include "server/spec/parameters.h"
#include "server/spec/schema.h"

static const char ALL_COUNT[] = "All earlier trials still count.";
static const char OUTSIDERS_COUNT[] =
    "Earlier trials outside the new values still inform the search, and can still be optimal.";

// One parameter of the new spec.
typedef struct {
    Editing *editing;
    const Parameter *old, *new; // `old` is NULL for an added one
    const json_t *old_written, *new_written;
    char *field;
} Pair;

static void add_change(const Pair *pair, const char *member, const char *effect, const char *message) {
    AUTO_FREE char *field = text_format("%s%s", pair->field, member);
    pair->editing->edit.kinds |= EDIT_SPACE;
    editing_add(pair->editing, field, effect, "%s", message);
}

static char *range_text(const Parameter *parameter) {
    Buffer text = {0};
    buffer_format(&text, "%s .. %s", number_text(parameter->min).text, number_text(parameter->max).text);
    if (parameter->step != (parameter->type == PARAMETER_INT))
        buffer_format(&text, " in steps of %s", number_text(parameter->step).text);
    if (parameter->distribution != DISTRIBUTION_UNIFORM)
        buffer_format(&text, " (%s)", distribution_names[parameter->distribution]);
    return buffer_detach(&text);
}

static void describe_range(const Pair *pair) {
    const Parameter *old = pair->old, *new = pair->new;
    AUTO_FREE char *was = range_text(old), *now = range_text(new);
    if (text_equal(was, now))
        return;
    bool grows = new->min < old->min || new->max > old->max, shrinks = new->min > old->min || new->max < old->max;
    if (grows || new->step != old->step || (new->step > 0 && parameter_snap(old, new->min) != new->min))
        pair->editing->edit.kinds |= EDIT_NEW_POINTS;
    bool same_steps = new->step == 0 || (new->step == old->step &&parameter_snap(new, old->min) == old->min);
    AUTO_FREE char *message = text_format("%s is %s from %s to %s.", new->name,
                                          grows == shrinks ? "changed"
                                          : grows          ? "widened"
                                                           : "narrowed",
                                          was, now);
    const char *member = new->max != old->max   ? ".feasibleSpace.max"
                         : new->min != old->min ? ".feasibleSpace.min"
                                                : ".feasibleSpace";
    add_change(pair, member, !shrinks && same_steps ? ALL_COUNT : OUTSIDERS_COUNT, message);
}

// The entries of the first list that the second lacks, in words; NULL if there are none.
static char *entries_beyond(const Parameter *first, const Parameter *second) {
    json_auto_t *entries = json_array();
    for (size_t i = 0; i < first->choice_count; i++)
        if (!map_get(&second->positions, TEXT_KEY(first->choices[i])) &&
            !parameter_read(second, first->choices[i], &(double){0}, &(Error){0}))
            json_array_append_new(entries, json_string(first->choices[i]));
    return json_array_size(entries) ? difference_show(entries) : NULL;
}

static void describe_list(const Pair *pair) {
    const char *list = "feasibleSpace.list";
    if (json_equal(doc_get(pair->old_written, list), doc_get(pair->new_written, list)))
        return;
    AUTO_FREE char *gained = entries_beyond(pair->new, pair->old), *lost = entries_beyond(pair->old, pair->new);
    pair->editing->edit.kinds |= gained ? EDIT_NEW_POINTS : 0;
    AUTO_FREE char *message = text_format("%s %s%s%s%s%s.", pair->new->name, gained ? "gains " : "", gained ?: "",
                                          gained && lost ? " and " : "",
                                          lost     ? "loses "
                                          : gained ? ""
                                                   : "has its values in another order or spelling",
                                          lost ?: "");
    add_change(pair, ".feasibleSpace.list", lost ? OUTSIDERS_COUNT : ALL_COUNT, message);
}

// The old space's value for `value` of the new parameter `parent`; NaN if it had none.
static double earlier_value(const Pair *pair, size_t parent, double value) {
    const Space *before = &pair->editing->subject->spec->space;
    const Parameter *now = &pair->editing->after->space.parameters[parent];
    ptrdiff_t index = space_find(before, now->name);
    AUTO_FREE char *text = parameter_text(now, value);
    return index >= 0 && parameter_read(&before->parameters[index], text, &value, &(Error){0}) ? value : NAN;
}

// Whether a trial of the old space can meet the new condition. With `old`, one that did not meet that.
static bool could_meet(const Pair *pair, const ParentCondition *new, const ParentCondition *old) {
    const char *parent = pair->editing->after->space.parameters[new->parent].name;
    if (json_object_get(pair->editing->edit.lacking, parent))
        return true;
    for (size_t i = 0; i < new->value_count; i++) {
        double value = earlier_value(pair, new->parent, new->values[i]);
        bool met = false;
        for (size_t k = 0; old && k < old->value_count; k++)
            met |= old->values[k] == value;
        if (!isnan(value) && !met)
            return true;
    }
    return false;
}

static const ParentCondition *new_condition_on(const Pair *pair, const char *parent) {
    for (size_t i = 0; i < pair->new->when_count; i++)
        if (text_equal(pair->editing->after->space.parameters[pair->new->when[i].parent].name, parent))
            return &pair->new->when[i];
    return NULL;
}

// Whether the parameter becomes active in a trial that ran without it.
static bool is_missed(const Pair *pair) {
    const Space *before = &pair->editing->subject->spec->space;
    for (size_t i = 0; i < pair->new->when_count; i++) {
        const char *parent = pair->editing->after->space.parameters[pair->new->when[i].parent].name;
        if (space_find(before, parent) >= 0 && !could_meet(pair, &pair->new->when[i], NULL))
            return false;
    }
    for (size_t i = 0; pair->old && i < pair->old->when_count; i++) {
        const ParentCondition *old = &pair->old->when[i];
        const ParentCondition *new = new_condition_on(pair, before->parameters[old->parent].name);
        if (!new || could_meet(pair, new, old))
            return true;
    }
    return !pair->old;
}

// NULL if no trial lacks the parameter.
static char *default_effect(const Pair *pair) {
    const char *value = doc_text(pair->new_written, "default"), *name = pair->new->name;
    if (!value || !json_object_get(pair->editing->edit.lacking, name))
        return NULL;
    return text_format("Trials that ran without %s are taken to have had %s.", name, value);
}

static void describe_member(const Pair *pair, const char *member) {
    AUTO_FREE char *suffix = text_format(".%s", member), *field = text_format("%s%s", pair->field, suffix);
    const json_t *before = doc_get(pair->old_written, member), *after = doc_get(pair->new_written, member);
    if (!difference_exists(before, after, field))
        return;
    AUTO_FREE char *was = difference_show(before), *now = difference_show(after), *effect = default_effect(pair);
    AUTO_FREE char *message = text_format("%s has its `%s` changed from %s to %s.", pair->new->name, member, was, now);
    pair->editing->edit.kinds |= EDIT_NEW_POINTS;
    add_change(pair, suffix, effect ?: ALL_COUNT, message);
}

static void check_default(const Pair *pair) {
    Edit *edit = &pair->editing->edit;
    const char *name = pair->new->name;
    bool conditions_differ =
        !pair->old || difference_exists(doc_get(pair->old_written, "when"), doc_get(pair->new_written, "when"), "when");
    if (pair->editing->subject->trials && conditions_differ && is_missed(pair))
        json_object_set(edit->lacking, name, json_true());
    AUTO_FREE char *field = text_format("%s.default", pair->field);
    if (json_object_get(edit->lacking, name) && !doc_get(pair->new_written, "default") && !edit->refusal.code)
        error_fill(&edit->refusal, ERROR_INVALID, field,
                   "is required, since earlier trials ran without %s; give the value that they had in effect", name);
}

static void describe_pair(const Pair *pair) {
    check_default(pair);
    if (!pair->old) {
        AUTO_FREE char *values = pair->new->choices ? difference_show(doc_get(pair->new_written, "feasibleSpace.list"))
                                                    : range_text(pair->new);
        AUTO_FREE char *message = text_format("%s is added, with the values %s.", pair->new->name, values);
        AUTO_FREE char *effect = default_effect(pair);
        pair->editing->edit.kinds |= EDIT_NEW_POINTS;
        add_change(pair, "", effect ?: ALL_COUNT, message);
        return;
    }
    (pair->new->choices ? describe_list : describe_range)(pair);
    describe_member(pair, "when");
    describe_member(pair, "default");
}

void editing_describe_parameters(Editing *editing) {
    const Space *before = &editing->subject->spec->space, *after = &editing->after->space;
    const json_t *old_list = doc_get(editing->subject->spec->manifest, "spec.parameters");
    const json_t *new_list = doc_get(editing->after->manifest, "spec.parameters");
    if (!difference_exists(old_list, new_list, "spec.parameters"))
        return;
    for (size_t i = 0; i < after->count; i++) {
        ptrdiff_t old = space_find(before, after->parameters[i].name);
        AUTO_FREE char *field = text_format("spec.parameters[%zu]", i);
        describe_pair(&(Pair){editing, old < 0 ? NULL : &before->parameters[old], &after->parameters[i],
                              old < 0 ? NULL : json_array_get(old_list, old), json_array_get(new_list, i), field});
    }
    for (size_t i = 0; i < before->count; i++) {
        const char *name = before->parameters[i].name;
        if (space_find(after, name) >= 0)
            continue;
        editing->edit.kinds |= EDIT_SPACE | EDIT_NEW_POINTS;
        editing_add(editing, "spec.parameters",
                    "Earlier trials still inform the search, whatever value it had, and can still be optimal.",
                    "%s is dropped.", name);
    }
    // Their order alone changes no point, but a sampler's notes rely on it.
    if (!(editing->edit.kinds & EDIT_SPACE))
        editing->edit.kinds |= EDIT_ALGORITHM;
}
