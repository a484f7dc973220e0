import { useDraft } from "./draft";
import { Input, Optional } from "./inputs";

const COLLECTOR = ["spec", "metricsCollectorSpec"];
const KIND = [...COLLECTOR, "collector", "kind"];
const SOURCE = [...COLLECTOR, "source"];
const FILE = [...SOURCE, "fileSystemPath"];
const STYLE = [...SOURCE, "filter", "style"];
const ENDPOINT = [...SOURCE, "httpGet"];
const UNSET = "StdOut";

/** Which fields a kind takes is for the service to say. Each kind keeps its own. */
export function CollectorFields({ kinds, sources }: { kinds: string[]; sources: Record<string, string[]> }) {
  const draft = useDraft();
  const current = draft.text(KIND) || UNSET;
  const offers = (member: string) => sources[current]?.includes(member) || draft.has([...SOURCE, member]);
  return (
    <div class="fields">
      <Optional
        label="Collector"
        path={KIND}
        unset={UNSET}
        names={kinds}
        onChange={(kind) => draft.swap(COLLECTOR, current, kind || UNSET, kind && { collector: { kind } })}
      />
      {offers("fileSystemPath") && <Input label="Path" path={[...FILE, "path"]} placeholder="default" />}
      {offers("fileSystemPath") && offers("filter") && (
        <Optional label="Format" path={[...FILE, "format"]} unset="TEXT" names={["JSON", "CSV"]} />
      )}
      {offers("filter") && (
        <Input
          label="Style of lines"
          path={STYLE}
          choices={[
            [draft.text(STYLE) === "equals" ? "equals" : "", "loss=0.25"],
            ["colon", "loss: 0.25"],
            ["json", '{"loss": 0.25}'],
          ]}
        />
      )}
      {offers("httpGet") && (
        <>
          <Input label="Port" path={[...ENDPOINT, "port"]} placeholder="default" />
          <Input label="Path of the URL" path={[...ENDPOINT, "path"]} placeholder="default" />
        </>
      )}
    </div>
  );
}
