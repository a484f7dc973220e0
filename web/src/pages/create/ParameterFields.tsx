import { plural } from "../../model/format";
import { LINES } from "../../model/notation";
import { type Path, useDraft } from "./draft";
import { Input, ListInput, Optional, RemoveButton } from "./inputs";

const PARAMETERS = ["spec", "parameters"];
const TYPES = ["double", "int", "discrete", "categorical"];
const isListed = (type: string): boolean => type === "discrete" || type === "categorical";

/** `when` holds one condition, or a list of them. */
function Conditions({ path, others }: { path: Path; others: string[] }) {
  const draft = useDraft();
  const listed = draft.entries(path);
  return (
    <>
      {(listed.length || !draft.has(path) ? listed : [path]).map((condition, position) => (
        <div key={position} class="entry condition">
          <Input label={position ? "And while" : "Only while"} path={[...condition, "parameter"]} choices={others} />
          <ListInput label="Is one of" path={[...condition, "in"]} />
          <RemoveButton path={condition} what={`condition ${position + 1}`} />
        </div>
      ))}
    </>
  );
}

function Parameter({ path, number, names }: { path: Path; number: number; names: string[] }) {
  const draft = useDraft();
  const space = [...path, "feasibleSpace"];
  const type = [...path, "parameterType"];
  const listed = isListed(draft.text(type));
  const name = draft.text([...path, "name"]);
  const others = names.filter((other) => other && other !== name);
  const count = draft.entries([...space, "list"]).length;

  function changeType(next: string) {
    if (isListed(next) !== listed) draft.swap(space, `${name} ${listed}`, `${name} ${!listed}`);
    draft.set(type, next);
  }

  return (
    <fieldset class="entry" aria-label={`Parameter ${number}`}>
      <Input label="Name" path={[...path, "name"]} />
      <Input label="Type" path={type} choices={TYPES} onChange={changeType} />
      {listed ? (
        <ListInput
          label="Values"
          path={[...space, "list"]}
          placeholder="adam, sgd"
          hint={`${plural(count, "value")}. Quote one that holds a comma.`}
        />
      ) : (
        <>
          <Input label="Min" path={[...space, "min"]} />
          <Input label="Max" path={[...space, "max"]} />
          <Input label="Step" path={[...space, "step"]} />
          <Optional
            label="Distribution"
            path={[...space, "distribution"]}
            unset="uniform"
            names={["logUniform", "normal", "logNormal"]}
          />
        </>
      )}
      <Input
        label="Default"
        path={[...path, "default"]}
        title="What trials that ran without it are taken to have had"
      />
      <Conditions path={[...path, "when"]} others={others} />
      <div class="row whole">
        {others.length > 0 && (
          <button type="button" class="link" onClick={() => draft.append([...path, "when"], { parameter: others[0] })}>
            Add a condition
          </button>
        )}
        <RemoveButton path={path} what={`parameter ${number}`} />
      </div>
    </fieldset>
  );
}

export function ParameterFields() {
  const draft = useDraft();
  const entries = draft.entries(PARAMETERS);
  const names = entries.map((path) => draft.text([...path, "name"]));
  if (draft.has(["spec", "nasConfig"]))
    return <p class="note">The search space is a nasConfig, which you can edit as YAML.</p>;
  return (
    <>
      {entries.map((path, position) => (
        <Parameter key={position} path={path} number={position + 1} names={names} />
      ))}
      <div class="row">
        <button type="button" onClick={() => draft.append(PARAMETERS, { parameterType: "double" })}>
          Add a parameter
        </button>
      </div>
      <ListInput
        label="Only points where"
        path={["spec", "where"]}
        notation={LINES}
        rows={2}
        placeholder="batch * width <= 60000"
        hint="One expression a line. All must hold."
      />
    </>
  );
}
