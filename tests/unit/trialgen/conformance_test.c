// What every job kind in the registry must do.
#include <string.h>

#include "base/map.h"
#include "tests/unit/trialgen/support.h"
#include "trialgen/conditions.h"

#define each_kind(kind) for (const JobKind *const *at = kind_all(), *(kind); ((kind) = *at); at++)

static json_t *admit(const JobKind *kind, json_t *template, const json_t *job, Faults *faults) {
    json_auto_t *assignments = unit_json("[{'name': 'x', 'value': '0.25'}]");
    json_object_set_new(template, "trialSpec", json_deep_copy(job));
    RenderCheck check = {{"trial", "team", assignments, NULL, DOC_DEFAULT_LIMITS}, .needs_plan = kind->lower != NULL};
    return render_admit(template, &check, faults);
}

static void its_example_is_its_own(void **state) {
    each_kind(kind) {
        json_auto_t *job = example_job(kind, "train"), *native = kind_native(job, NULL);
        assert_ptr_equal(kind_find(job), kind);
        assert_ptr_equal(kind_find(native), kind);
    }
}

static void its_default_conditions_judge_its_status(void **state) {
    each_kind(kind) {
        json_auto_t *template = json_object(), *example = example_job(kind, "train");
        AUTO_FAULTS Faults faults = {0};
        json_auto_t *job = admit(kind, template, example, &faults);
        if (!kind->success_type) {
            assert_fault(&faults, false, "successCondition", "is required");
            continue;
        }
        assert_non_null(job);
        json_auto_t *admitted = json_deep_copy(template), *again = admit(kind, template, example, &faults);
        assert_true(json_equal(template, admitted) && json_equal(job, again));
        for (JobPhase phase = JOB_RUNNING; phase <= JOB_DEADLINE_EXCEEDED; phase++) {
            json_auto_t *judged = kind_with_status(job, &(JobOutcome){phase, "why", SECOND, 2 * SECOND});
            AUTO_FREE char *message = NULL;
            assert_int_equal(condition_holds(doc_text(template, "successCondition"), judged, NULL, NULL),
                             phase == JOB_SUCCEEDED);
            assert_int_equal(condition_holds(doc_text(template, "failureCondition"), judged, NULL, &message),
                             phase > JOB_SUCCEEDED);
            assert_true(phase <= JOB_SUCCEEDED || text_equal(message, "why"));
        }
    }
}

static void assert_runnable(const Plan *plan) {
    Map logs = {0};
    bool decided = false;
    array_each (replica, &plan->replicas) {
        decided |= replica->decides;
        array_each (process, &replica->containers) {
            assert_null(map_get(&logs, TEXT_KEY(process->log)));
            map_put(&logs, TEXT_KEY(process->log), process);
            assert_null(strchr(process->log, '/'));
            assert_true(process->argv.count || process->agent_target);
        }
    }
    map_free(&logs);
    assert_true(decided);
    assert_int_equal(plan->gaps.errors, 0);
    AUTO_PLAN Plan *launched = bound(plan);
    json_auto_t *described = plan_to_json(launched);
    AUTO_FREE char *text = doc_to_json(described);
    assert_null(strstr(text, "not asked for"));
    assert_null(strstr(text, "<address of"));
}

static void its_primary_process_gets_the_values(void **state) {
    each_kind(kind) {
        json_auto_t *template = json_object(), *example = example_job(kind, "train-${trialParameters.x}");
        AUTO_FAULTS Faults faults = {0};
        json_auto_t *job = admit(kind, template, example, &faults);
        AUTO_PLAN Plan *plan = kind_lower(job ? job : example, template, NULL, &faults);
        assert_int_equal(plan != NULL, kind->lower != NULL);
        if (!plan)
            continue;
        assert_runnable(plan);
        bool found = false;
        array_each (word, &plan_primary(plan)->argv)
            found |= text_equal(*word, "train-0.25");
        assert_true(found);
    }
}

static void it_becomes_a_valid_kubernetes_object_or_says_why_not(void **state) {
    each_kind(kind) {
        AUTO_FAULTS Faults faults = {0};
        json_auto_t *job = example_job(kind, "train"),
                    *object = kind_to_kubernetes(job, "trial", "team", NULL, &faults);
        assert_int_equal(object == NULL, faults.errors > 0);
        if (!object || !kind->lower)
            continue;
        assert_string_equal(doc_text(object, "metadata.name"), "trial");
        AUTO_PLAN Plan *plan = lowered(job, NULL), *same = lowered(object, NULL);
        assert_int_equal(plan->replicas.count, same->replicas.count);
        assert_string_equal(plan_primary(plan)->name, plan_primary(same)->name);
        json_auto_t *templates = kind_pod_templates(object);
        assert_int_equal(!doc_get(json_array_get(templates, 0), "spec.containers"), kind->pods_from_cluster);
    }
}

static void admit_damaged(const JobKind *kind, const json_t *job) {
    AUTO_FAULTS Faults faults = {0};
    json_auto_t *template = json_object(), *sample = admit(kind, template, job, &faults);
    assert_int_equal(sample == NULL, faults.errors > 0);
    AUTO_PLAN Plan *plan = sample ? kind_lower(sample, template, NULL, &faults) : NULL;
    if (plan)
        assert_runnable(plan);
    json_decref(kind_to_kubernetes(job, "trial", "team", NULL, &faults));
}

static void damage_each_part(const JobKind *kind, const json_t *job, json_t *part, const json_t *junk) {
    size_t i, j;
    const char *key;
    json_t *member, *replacement;
    json_array_foreach (part, i, member) {
        json_incref(member);
        json_array_foreach (junk, j, replacement) {
            json_array_set(part, i, replacement);
            admit_damaged(kind, job);
        }
        json_array_set_new(part, i, member);
        damage_each_part(kind, job, member, junk);
    }
    json_object_foreach (part, key, member) {
        json_incref(member);
        json_array_foreach (junk, j, replacement) {
            json_object_set(part, key, replacement);
            admit_damaged(kind, job);
        }
        json_object_set_new(part, key, member);
        damage_each_part(kind, job, member, junk);
    }
}

static void any_damage_is_refused_or_leaves_it_runnable(void **state) {
    json_auto_t *junk = unit_json(
        "[null, true, -1, 0, 1.5, 9007199254740993, '', 'x/y', '${trialParameters.', [], [null], [[]], {}, {'a': 1}]");
    each_kind(kind) {
        json_auto_t *job = example_job(kind, "train");
        damage_each_part(kind, job, job, junk);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(its_example_is_its_own),
        cmocka_unit_test(its_default_conditions_judge_its_status),
        cmocka_unit_test(its_primary_process_gets_the_values),
        cmocka_unit_test(it_becomes_a_valid_kubernetes_object_or_says_why_not),
        cmocka_unit_test(any_damage_is_refused_or_leaves_it_runnable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
