import { type Path, useDraft } from "./draft";
import { Input, ListInput } from "./inputs";

const PARAMETERS = ["spec", "parameters"];
const TYPES = ["double", "int", "discrete", "categorical"];
const isListed = (type: string): boolean => type === "discrete" || type === "categorical";

function Parameter({ path, number }: { path: Path; number: number }) {
  const draft = useDraft();
  const space = [...path, "feasibleSpace"];
  const type = [...path, "parameterType"];
  const listed = isListed(draft.text(type));

  function changeType(next: string) {
    if (isListed(next) !== listed) draft.set(space, "");
    draft.set(type, next);
  }

  return (
    <fieldset class="parameter" aria-label={`Parameter ${number}`}>
      <Input label="Name" path={[...path, "name"]} />
      <Input label="Type" path={type} choices={TYPES} onChange={changeType} />
      {listed ? (
        <ListInput label="Values" path={[...space, "list"]} placeholder="adam, sgd" />
      ) : (
        <>
          <Input label="Min" path={[...space, "min"]} />
          <Input label="Max" path={[...space, "max"]} />
          <Input label="Step" path={[...space, "step"]} />
          <Input
            label="Distribution"
            path={[...space, "distribution"]}
            choices={[
              [draft.text([...space, "distribution"]) === "uniform" ? "uniform" : "", "uniform"],
              "logUniform",
              "normal",
              "logNormal",
            ]}
          />
        </>
      )}
      <button type="button" class="quiet" aria-label={`Remove parameter ${number}`} onClick={() => draft.set(path, "")}>
        ×
      </button>
    </fieldset>
  );
}

export function ParameterFields() {
  const draft = useDraft();
  const entries = draft.entries(PARAMETERS);
  if (draft.has(["spec", "nasConfig"]))
    return <p class="note">The search space is a nasConfig, which you can edit as YAML.</p>;
  return (
    <>
      {entries.map((path, position) => (
        <Parameter key={position} path={path} number={position + 1} />
      ))}
      <div class="row">
        <button type="button" onClick={() => draft.set([...PARAMETERS, entries.length], { parameterType: "double" })}>
          Add a parameter
        </button>
      </div>
    </>
  );
}
