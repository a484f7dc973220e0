import { useDraft } from "./draft";
import { Input, ListInput, RemoveButton } from "./inputs";

const NOTIFY = ["spec", "notify"];

export function NotifyFields() {
  const draft = useDraft();
  return (
    <>
      {draft.entries(NOTIFY).map((path, position) => (
        <fieldset key={position} class="entry" aria-label={`Webhook ${position + 1}`}>
          <Input label="URL" path={[...path, "url"]} placeholder="https://" />
          <Input label="Or a Secret" path={[...path, "urlFrom", "secretKeyRef", "name"]} />
          <Input label="And its key" path={[...path, "urlFrom", "secretKeyRef", "key"]} />
          <ListInput
            label="Events"
            path={[...path, "events"]}
            placeholder="Succeeded, Failed, Stalled"
            hint="Also NewBest and TrialFailed"
          />
          <RemoveButton path={path} what={`webhook ${position + 1}`} />
        </fieldset>
      ))}
      <div class="row">
        <button type="button" onClick={() => draft.append(NOTIFY, {})}>
          Add a webhook
        </button>
      </div>
    </>
  );
}
