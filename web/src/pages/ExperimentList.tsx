import { experimentsPath } from "../api/paths";
import type { Experiment } from "../api/types";
import { unchanged, useWatch } from "../api/watch";
import { bestText } from "../model/dimension";
import { experimentMessage, experimentState, timeLeft } from "../model/experiment";
import { formatAge, formatTime, NOTHING, plural } from "../model/format";
import { useNow } from "../state/clock";
import { experimentLink, setQuery, useQuery } from "../state/route";
import { useMayWrite } from "../state/session";
import { useSteadyState } from "../state/steady";
import { Empty, Loading } from "../ui/Notice";
import { Badge, PageHead } from "../ui/PageHead";
import { Progress, progressText } from "../ui/Progress";
import { Search } from "../ui/Search";
import { Select } from "../ui/Select";
import { Table } from "../ui/Table";

const STATES = ["Running", "Waiting", "Suspended", "Succeeded", "Failed"];
const MOST_ROWS = 300;

function Row({ experiment, now }: { experiment: Experiment; now: number }) {
  const { metadata, spec } = experiment;
  const state = useSteadyState(experiment);
  return (
    <tr>
      <td>
        <a class="name" href={experimentLink(metadata)}>
          {metadata.name}
        </a>
        <p class="note">
          {metadata.namespace} · {spec.algorithm.algorithmName}
        </p>
      </td>
      <td title={experimentMessage(experiment)}>
        <Badge state={state} />
      </td>
      <td class="progress-cell">
        {progressText(experiment)}
        <Progress experiment={experiment} />
      </td>
      <td>
        {bestText(experiment)}
        <p class="note">{spec.objective.objectiveMetricName}</p>
      </td>
      <td>{(state === "Running" && timeLeft(experiment, now)) || NOTHING}</td>
      <td title={formatTime(metadata.creationTimestamp)}>{formatAge(metadata.creationTimestamp, now)}</td>
    </tr>
  );
}

/** One that found nothing has failed its user. */
function isIn(state: string, experiment: Experiment): boolean {
  const own = experimentState(experiment);
  return own === state || (own === "NoResult" && state === "Failed");
}

function searchable({ metadata, spec, status }: Experiment): string {
  const labels = Object.entries(metadata.labels ?? {}).map((label) => label.join("="));
  return [`${metadata.namespace}/${metadata.name}`, spec.algorithm.algorithmName, status.createdBy, ...labels]
    .join(" ")
    .toLowerCase();
}

function Listing({ experiments }: { experiments: Experiment[] }) {
  const { q = "", namespace = "", state = "" } = useQuery();
  const now = useNow(true, 5000);
  const namespaces = new Set(
    [...experiments.map(({ metadata }) => metadata.namespace), namespace].filter(Boolean).sort(),
  );
  const shown = experiments
    .filter((one) => !namespace || one.metadata.namespace === namespace)
    .filter((one) => !state || isIn(state, one))
    .filter((one) =>
      q
        .toLowerCase()
        .split(" ")
        .every((word) => searchable(one).includes(word)),
    )
    .reverse();
  return (
    <div class="card">
      <div class="row">
        <Search label="Filter experiments" hint="Filter by name, namespace, label…" />
        <Select
          label="Namespace"
          value={namespace}
          choices={[["", "All"], ...namespaces]}
          onChange={(value) => setQuery({ namespace: value })}
        />
        <Select
          label="State"
          value={state}
          choices={[["", "All"], ...STATES]}
          onChange={(value) => setQuery({ state: value })}
        />
        <span class="note push">
          {shown.length > MOST_ROWS && `The newest ${MOST_ROWS} of `}
          {plural(shown.length, "experiment")}
        </span>
      </div>
      {shown.length ? (
        <Table headings={["Name", "State", "Trials", "Best", "Time left", "Created"]}>
          {shown.slice(0, MOST_ROWS).map((experiment) => (
            <Row key={experiment.metadata.uid} experiment={experiment} now={now} />
          ))}
        </Table>
      ) : (
        <Empty title="No experiment matches">
          <a href="#/">Clear the filters</a>
        </Empty>
      )}
    </div>
  );
}

export function ExperimentList() {
  const { data: experiments, error } = useWatch(experimentsPath(), {}, unchanged<Experiment>);
  const mayWrite = useMayWrite();
  return (
    <>
      <PageHead title="Experiments">
        {mayWrite && (
          <a class="button primary" href="#/new">
            New experiment
          </a>
        )}
      </PageHead>
      {!experiments ? (
        <Loading error={error} />
      ) : experiments.length ? (
        <Listing experiments={experiments} />
      ) : (
        <div class="card">
          <Empty title="No experiments yet">
            <p>
              They appear here as they are created, in this dashboard or with <code>trimpot apply FILE</code>.
            </p>
          </Empty>
        </div>
      )}
    </>
  );
}
