// Writing a manifest, as a form or as YAML.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { asApiError } from "../../api/client";
import type { Fault } from "../../api/types";
import { plural } from "../../model/format";
import { useKept } from "../../state/kept";
import { link, route, useQuery } from "../../state/route";
import { ActionButton } from "../../ui/ActionButton";
import { Card } from "../../ui/Card";
import { DiscardButton } from "../../ui/Dialog";
import { Editor } from "../../ui/Editor";
import { concerns, Faults } from "../../ui/Field";
import { Empty, Notice } from "../../ui/Notice";
import { PageHead, type Trail } from "../../ui/PageHead";
import { Tabs } from "../../ui/Tabs";
import { Draft, DraftContext, type Work } from "./draft";
import { Form } from "./Form";
import { FaultList, Preview, useVerdict, type Verdict } from "./Preview";

export interface Purpose {
  title: string;
  trail: Trail;
  /** The label of the button that submits. */
  action: string;
  previewNote: string;
  yamlNote?: string;
  /** Where the work is kept until then. */
  keptAs: string;
  initial: string;
  /** What to say if `initial` is no longer what the work began from. */
  outdated?: string;
  check(draft: Draft): Promise<Verdict>;
  /** Resolves with the words for its outcome. */
  submit(draft: Draft): Promise<string>;
}

const address = (as: string): string => link(route.value.path, { as });

/** The form, under the faults that none of its fields shows. */
function MarkedForm({ draft, faults, warnings }: { draft: Draft; faults: Fault[]; warnings: Fault[] }) {
  const fields = useRef<HTMLDivElement>(null);
  const [unplaced, setUnplaced] = useState<Fault[]>([]);
  const remarks = useMemo(
    () => [...faults, ...warnings.map((one) => ({ ...one, isWarning: true }))],
    [faults, warnings],
  );
  useLayoutEffect(() => {
    const paths = [...(fields.current?.querySelectorAll<HTMLElement>("[data-path]") ?? [])].map(
      ({ dataset }) => dataset.path,
    );
    setUnplaced(faults.filter((fault) => fault.field && !paths.some((path) => concerns(fault, path))));
  }, [faults]);
  return (
    <DraftContext.Provider value={draft}>
      <Faults.Provider value={remarks}>
        <div ref={fields} class="stack">
          <Form />
          <FaultList tone="bad" title={`${plural(unplaced.length, "fault")} outside these fields`} faults={unplaced}>
            <a href={address("yaml")}>Show in YAML</a>
          </FaultList>
        </div>
      </Faults.Provider>
    </DraftContext.Provider>
  );
}

const NONE: Fault[] = [];

function showFirstFault(): void {
  const marked = document.querySelector<HTMLElement>(".field [aria-invalid=true], .most .notice.bad, .gutter .faulty");
  const first = marked ?? document.querySelector<HTMLElement>(".notice.bad");
  first?.scrollIntoView({ block: "center" });
  first?.focus();
}

export function Composer(purpose: Purpose) {
  const { title, trail, action, previewNote, yamlNote, keptAs, initial, outdated, check, submit } = purpose;
  const { as = "" } = useQuery();
  const [work, setWork] = useKept<Work & { base: string }>(keptAs);
  const change = (next: Work) => setWork({ ...next, base: work?.base ?? initial }, /\bkind\W+Secret\b/.test(next.text));
  const text = work?.text ?? initial;
  // biome-ignore lint/correctness/useExhaustiveDependencies: `change` depends on nothing else
  const draft = useMemo(() => new Draft(work ?? { text: initial }, change), [work, initial]);
  const [verdict, setVerdict] = useVerdict(draft, check);
  const { faults = NONE, warnings = NONE } = verdict ?? {};

  async function act() {
    try {
      const outcome = await submit(draft);
      setWork(undefined);
      return outcome;
    } catch (error) {
      const refusal = asApiError(error);
      if (refusal.isSilence) throw error;
      setVerdict({ faults: refusal.faults });
      setTimeout(showFirstFault);
      return `Nothing was stored, because of ${plural(refusal.faults.length, "fault")}.`;
    }
  }

  return (
    <>
      <PageHead title={title} trail={trail} />
      {outdated && work && work.base !== initial && <Notice tone="warn" title="Changed elsewhere" text={outdated} />}
      <Tabs
        tabs={[
          ["", "Form"],
          ["yaml", "YAML"],
        ]}
        current={as}
        address={address}
      />
      <div class="grid">
        <div class="stack most">
          {as === "yaml" ? (
            <Card title="Manifest" note={yamlNote}>
              <Editor
                label="YAML"
                text={text}
                onChange={(edited) => change({ ...work, text: edited })}
                faults={faults}
              />
            </Card>
          ) : draft.isEditable ? (
            <MarkedForm draft={draft} faults={faults} warnings={warnings} />
          ) : (
            <Empty title="Go on in YAML">The form needs a well-formed Experiment, without aliases.</Empty>
          )}
        </div>
        <div class="third sticky">
          <Preview verdict={verdict} note={previewNote} />
        </div>
      </div>
      <div class="row foot-bar">
        <ActionButton class="primary" act={act}>
          {action}
        </ActionButton>
        {faults.length > 0 && (
          <button type="button" class="link fault" onClick={showFirstFault}>
            Show {plural(faults.length, "fault")}
          </button>
        )}
        {work && (
          <div class="row push">
            <span class="note">Your draft is kept in this browser</span>
            <DiscardButton discard={() => setWork(undefined)} />
          </div>
        )}
      </div>
    </>
  );
}
