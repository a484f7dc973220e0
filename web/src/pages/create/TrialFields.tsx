import { useFetch } from "../../api/fetching";
import { configMapsPath } from "../../api/paths";
import type { ConfigMap } from "../../api/types";
import { joinWords, splitWords } from "../../model/command";
import { templatesOf } from "../../model/templates";
import { session } from "../../state/connection";
import { Field } from "../../ui/Field";
import { useDraft } from "./draft";
import { Input, ListInput } from "./inputs";

const TEMPLATE = ["spec", "trialTemplate"];
const CONFIG_MAP = [...TEMPLATE, "configMap"];
const RUNNER = ["spec", "runner"];
const SHELL = { split: splitWords, join: joinWords };

/** Either a command, or one of the stored templates. */
function Source() {
  const draft = useDraft();
  const templates = templatesOf(useFetch<{ items: ConfigMap[] }>(configMapsPath()).data?.items);
  const named = ["configMapNamespace", "configMapName", "templatePath"].map((key) => draft.text([...CONFIG_MAP, key]));
  const current = draft.has(CONFIG_MAP) ? named.join("/") : "";

  function choose(id: string) {
    const [configMapNamespace, configMapName, templatePath] = id.split("/");
    draft.set(TEMPLATE, id && { configMap: { configMapNamespace, configMapName, templatePath } });
  }

  const ids = new Set([...templates.map(({ id }) => id), current].filter(Boolean));
  return (
    <>
      <Field
        label="Template"
        path="spec.trialTemplate.configMap"
        choices={[["", "A command"], ...ids]}
        value={current}
        onChange={choose}
      />
      {!current && (
        <>
          <Input label="Image" path={[...TEMPLATE, "image"]} placeholder="for Kubernetes" />
          <ListInput
            label="Command"
            path={[...TEMPLATE, "command"]}
            notation={SHELL}
            rows={3}
            hint="${trialParameters.NAME} stands for a parameter's value. The program reports by printing lines such as loss=0.25."
          />
        </>
      )}
    </>
  );
}

export function TrialFields() {
  const draft = useDraft();
  function changeRunner(runner: string) {
    if (runner === "external") draft.set(TEMPLATE, "");
    draft.set(RUNNER, runner);
  }
  return (
    <div class="fields">
      <Input
        label="Runner"
        path={RUNNER}
        choices={[["", `default (${session.value?.defaultRunner})`], "local", "kubernetes", "slurm", "external"]}
        onChange={changeRunner}
      />
      {draft.text(RUNNER) === "external" ? (
        <p class="note whole">Your own workers ask for trials and tell their results.</p>
      ) : (
        <>
          <Input
            label="Working folder"
            path={["metadata", "annotations", "trimpot/directory"]}
            placeholder="on the service's host"
          />
          {draft.has([...TEMPLATE, "trialSpec"]) ? (
            <p class="note whole">The job is a trialSpec, which you can edit as YAML.</p>
          ) : (
            <Source />
          )}
        </>
      )}
    </div>
  );
}
