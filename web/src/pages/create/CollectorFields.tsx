import { useDraft } from "./draft";
import { Input, Optional } from "./inputs";

const COLLECTOR = ["spec", "metricsCollectorSpec"];
const KIND = [...COLLECTOR, "collector", "kind"];
const FILE = [...COLLECTOR, "source", "fileSystemPath"];

/** Which fields a kind takes is for the service to say. Each kind keeps its own. */
export function CollectorFields({ kinds }: { kinds: string[] }) {
  const draft = useDraft();
  return (
    <div class="fields">
      <Optional
        label="Collector"
        path={KIND}
        unset="StdOut"
        names={kinds}
        onChange={(kind) =>
          draft.swap(COLLECTOR, draft.text(KIND) || "StdOut", kind || "StdOut", kind && { collector: { kind } })
        }
      />
      <Input
        label="Style of lines"
        path={[...COLLECTOR, "source", "filter", "style"]}
        choices={[
          [draft.text([...COLLECTOR, "source", "filter", "style"]) === "equals" ? "equals" : "", "loss=0.25"],
          ["colon", "loss: 0.25"],
          ["json", '{"loss": 0.25}'],
        ]}
      />
      {(draft.has(KIND) || draft.has(FILE)) && (
        <>
          <Input label="Path" path={[...FILE, "path"]} placeholder="if it reads files" />
          <Optional label="Format" path={[...FILE, "format"]} unset="TEXT" names={["JSON", "CSV"]} />
        </>
      )}
    </div>
  );
}
