#include "algorithms/settings.h"

#include <math.h>

#include "base/buffer.h"
#include "base/number.h"
#include "base/text.h"

static const Setting *find(const Settings *settings, const char *name) {
    for (size_t i = 0; i < settings->count; i++)
        if (text_equal(settings->items[i].name, name))
            return &settings->items[i];
    return NULL;
}

const char *settings_text(const Settings *settings, const char *name) {
    const Setting *setting = find(settings, name);
    return setting ? setting->value : NULL;
}

double settings_number(const Settings *settings, const char *name, double otherwise) {
    const char *text = settings_text(settings, name);
    double value;
    return text && number_parse(text, &value) ? value : otherwise;
}

char *settings_field(const Settings *settings, const char *name, const char *field) {
    const Setting *setting = find(settings, name);
    return setting ? text_format("%s[%td].value", field, setting - settings->items) : text_copy(field);
}

static bool meets(const SettingRule *rule, const char *text) {
    if (rule->allows_none && text_equal(text, "None"))
        return true;
    if (rule->type == SETTING_TEXT)
        return *text;
    if (rule->type == SETTING_CHOICE)
        return text_index(text, rule->choices) >= 0;
    double value;
    int64_t whole;
    if (!number_parse(text, &value) || !isfinite(value))
        return false;
    if (rule->type == SETTING_INTEGER && !number_parse_integer(text, &whole))
        return false;
    if (value < rule->min || (rule->above_min && value == rule->min))
        return false;
    return rule->max == 0 || value < rule->max || (!rule->below_max && value == rule->max);
}

static char *describe(const SettingRule *rule) {
    Buffer text = {0};
    if (rule->type == SETTING_TEXT) {
        buffer_add(&text, "some text");
    } else if (rule->type == SETTING_CHOICE) {
        AUTO_FREE char *choices = text_join(rule->choices, ", ");
        buffer_format(&text, "one of %s", choices);
    } else {
        buffer_add(&text, rule->type == SETTING_INTEGER ? "a whole number" : "a number");
        if (isfinite(rule->min))
            buffer_format(&text, " that is %s %s", rule->above_min ? "above" : "at least", number_text(rule->min).text);
        if (rule->max != 0)
            buffer_format(&text, " %s %s %s", isfinite(rule->min) ? "and" : "that is",
                          rule->below_max ? "below" : "at most", number_text(rule->max).text);
    }
    if (rule->allows_none)
        buffer_add(&text, ", or None");
    return buffer_detach(&text);
}

static void check_value(const SettingRule *rule, const char *value, const char *field, Faults *faults) {
    if (!meets(rule, value)) {
        AUTO_FREE char *wanted = describe(rule);
        faults_error(faults, field, "%s must be %s, not \"%s\"", rule->name, wanted, value);
    } else if (rule->ignored && !(rule->acted_on && text_index(value, rule->acted_on) >= 0)) {
        faults_warning(faults, field, "%s %s is accepted but not acted on: %s", rule->name, value, rule->ignored);
    }
}

static void report_unknown(const char *name, const char *const *known, const char *owner, const char *tolerated,
                           const char *field, Faults *faults) {
    const char *nearest = text_nearest(name, known);
    AUTO_FREE char *all = text_join(known, ", ");
    AUTO_FREE char *hint =
        nearest ? text_format("did you mean %s?", nearest) : text_format("it takes %s", *known ? all : "none");
    if (tolerated)
        faults_warning(faults, field, "%s has no setting \"%s\", so %s; %s", owner, name, tolerated, hint);
    else
        faults_error(faults, field, "%s has no setting \"%s\"; %s", owner, name, hint);
}

void settings_check(const Settings *settings, const SettingRule *rules, const SettingRule *common_rules,
                    const char *owner, const char *field, Faults *faults) {
    ARRAY(const SettingRule *) known = {0};
    ARRAY(const char *) names = {0};
    const SettingRule *lists[] = {rules, common_rules};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (const SettingRule *rule = lists[list]; rule && rule->name; rule++) {
            array_push(&known, rule);
            array_push(&names, rule->name);
            if (rule->required && !find(settings, rule->name))
                faults_error(faults, field, "%s needs the setting %s", owner, rule->name);
        }
    array_push(&names, NULL);
    const SettingRule *last = rules;
    while (last && last->name)
        last++;

    for (size_t i = 0; i < settings->count; i++) {
        const Setting *setting = &settings->items[i];
        const char *name = setting->name ? setting->name : "";
        AUTO_FREE char *name_field = text_format("%s[%zu].name", field, i);
        AUTO_FREE char *value_field = text_format("%s[%zu].value", field, i);
        int index = text_index(name, names.items);
        if (index < 0 || !known.items)
            report_unknown(name, names.items, owner, last ? last->ignored : NULL, name_field, faults);
        else if (find(settings, name) != setting)
            faults_error(faults, name_field, "%s is set twice", name);
        else
            check_value(known.items[index], setting->value ? setting->value : "", value_field, faults);
    }
    array_free(&known);
    array_free(&names);
}
