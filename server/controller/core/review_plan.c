#include "server/controller/core/review_plan.h"

void review_plan_begin(Experiment *experiment) {
    ProgressRow *progress = &experiment->progress;
    if (!progress->review)
        progress->review = json_object();
    progress->settled = false;
    experiment->reviewed_results = 0;
    experiment_changed(experiment);
}

void review_plan_elect(Experiment *experiment) {
    review_plan_begin(experiment);
    json_t *review = experiment->progress.review;
    if (!json_object_get(review, "elect"))
        json_object_set_new(review, "offered", json_integer(experiment->progress.results));
    json_object_set_new(review, "elect", json_true());
}

void review_plan_rescore(Experiment *experiment) {
    review_plan_elect(experiment);
    json_object_set_new(experiment->progress.review, "rescore", json_true());
}

void review_plan_summarise(Experiment *experiment) {
    review_plan_rescore(experiment);
    json_object_set_new(experiment->progress.review, "summarise", json_true());
}

void review_plan_mark(Experiment *experiment, json_t *mark) {
    review_plan_elect(experiment);
    json_t *review = experiment->progress.review;
    if (!json_object_get(review, "marks"))
        json_object_set_new(review, "marks", json_array());
    json_array_append_new(json_object_get(review, "marks"), mark);
}

void review_plan_reread(Experiment *experiment, int64_t number) {
    review_plan_elect(experiment);
    if (number < doc_integer(experiment->progress.review, "reread", INT64_MAX))
        json_object_set_new(experiment->progress.review, "reread", json_integer(number));
}
