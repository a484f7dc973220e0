import { useFetch } from "../../api/fetching";
import { configMapsPath } from "../../api/paths";
import type { ConfigMap } from "../../api/types";
import { SHELL_WORDS } from "../../model/notation";
import { templatesOf } from "../../model/templates";
import { session } from "../../state/connection";
import { Field } from "../../ui/Field";
import { useDraft } from "./draft";
import { Input, ListInput } from "./inputs";

const TEMPLATE = ["spec", "trialTemplate"];
const CONFIG_MAP = [...TEMPLATE, "configMap"];
const RUNNER = ["spec", "runner"];
const COMMAND_HINT =
  "${trialParameters.NAME} stands for a parameter's value. By default the program reports by printing, as in loss=0.25.";

/** Either a command, or one of the stored templates. */
function Source({ hint }: { hint: string }) {
  const draft = useDraft();
  const templates = templatesOf(useFetch<{ items: ConfigMap[] }>(configMapsPath()).data?.items);
  const [space, ...rest] = ["configMapNamespace", "configMapName", "templatePath"].map((key) =>
    draft.text([...CONFIG_MAP, key]),
  );
  const current = draft.has(CONFIG_MAP) ? [space || draft.namespace, ...rest].join("/") : "";

  function choose(id: string) {
    const [configMapNamespace, configMapName, templatePath] = id.split("/");
    draft.swap(TEMPLATE, current, id, id && { configMap: { configMapNamespace, configMapName, templatePath } });
  }

  return (
    <>
      <Field
        label="Template"
        path="spec.trialTemplate.configMap"
        choices={[["", "A command"], ...templates.map(({ id }) => id)]}
        value={current}
        onChange={choose}
      />
      {!current && (
        <>
          <Input label="Image" path={[...TEMPLATE, "image"]} placeholder="for a container" />
          <ListInput label="Command" path={[...TEMPLATE, "command"]} notation={SHELL_WORDS} rows={3} hint={hint} />
        </>
      )}
    </>
  );
}

export function TrialFields({ workerRunners }: { workerRunners: string[] }) {
  const draft = useDraft();
  const { defaultRunner = "", runners = [] } = session.value ?? {};
  const handsOut = workerRunners.includes(draft.text(RUNNER) || defaultRunner);
  const hint = handsOut
    ? `For trimpot worker; leave it empty if your own code asks and tells. ${COMMAND_HINT}`
    : COMMAND_HINT;
  return (
    <div class="fields">
      <Input label="Runner" path={RUNNER} choices={[["", `default (${defaultRunner})`], ...runners]} />
      <Input
        label="Working folder"
        path={["metadata", "annotations", "trimpot/directory"]}
        placeholder="on the service's host"
      />
      <Input
        label="Run in the image"
        path={[...TEMPLATE, "container"]}
        choices={[
          ["", "default"],
          ["true", "yes"],
          ["false", "no"],
        ]}
      />
      {(handsOut || draft.has(["spec", "leaseSeconds"])) && (
        <Input label="Lease in seconds" path={["spec", "leaseSeconds"]} placeholder="none" />
      )}
      {draft.has([...TEMPLATE, "trialSpec"]) ? (
        <p class="note whole">The job is a trialSpec, which you can edit as YAML.</p>
      ) : (
        <Source hint={hint} />
      )}
    </div>
  );
}
