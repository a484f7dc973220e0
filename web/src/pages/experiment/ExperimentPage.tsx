import { useMemo } from "preact/hooks";
import { trialsPath } from "../../api/paths";
import type { Experiment } from "../../api/types";
import { useExperiment, useWatch } from "../../api/watch";
import { spaceOf } from "../../model/dimension";
import { EXPERIMENT_LABEL, readTrial, type Trial } from "../../model/trial";
import { useScaled } from "../../plots/scaling";
import { experimentLink, link, listLink, useQuery } from "../../state/route";
import { useSteadyState } from "../../state/steady";
import { Empty, Loading } from "../../ui/Notice";
import { PageHead } from "../../ui/PageHead";
import { Tabs } from "../../ui/Tabs";
import { TrialPage } from "../trial/TrialPage";
import { Actions } from "./Actions";
import { Compare } from "./Compare";
import { MetricTools } from "./MetricTools";
import { Reason } from "./Reason";
import { Summary } from "./Summary";
import { Trials } from "./Trials";
import { Manifest, Overview, Parameters } from "./views";
import { WaitingPoints } from "./WaitingPoints";

const TABS = [
  { name: "", label: "Overview", Content: Overview },
  { name: "trials", label: "Trials", Content: Trials },
  { name: "parameters", label: "Parameters", Content: Parameters },
  { name: "manifest", label: "Manifest", Content: Manifest },
];

function Loaded({ experiment, trials, path }: { experiment: Experiment; trials: Trial[] | undefined; path: string[] }) {
  const { metadata, status } = experiment;
  const query = useQuery();
  // biome-ignore lint/correctness/useExhaustiveDependencies: the generation stands for the spec
  const space = useMemo(() => spaceOf(experiment, trials ?? []), [metadata.generation, trials]);
  const state = useSteadyState(experiment);
  const best = status.currentOptimalTrial?.bestTrialName;
  const metric = useScaled(
    space.metrics.find(({ name }) => name === query.metric) ?? space.objective,
    trials ?? [],
    best,
  );
  const view = trials && { experiment, space, trials, metric, best };
  const [tab = "", trial, trialTab = ""] = path;

  if (tab === "compare") return view ? <Compare {...view} /> : <Loading />;
  if (trial) return view ? <TrialPage key={trial} {...view} name={trial} tab={trialTab} /> : <Loading />;

  const tabs = TABS.filter(({ name }) => name !== "parameters" || space.parameters.length);
  const Content = tabs.find(({ name }) => name === tab)?.Content ?? Overview;
  const address = (name: string) => experimentLink(metadata, name ? [name] : []);
  return (
    <>
      <PageHead
        title={metadata.name}
        state={state}
        trail={[
          ["Experiments", listLink()],
          [metadata.namespace, link([], { namespace: metadata.namespace })],
        ]}
      >
        <Actions experiment={experiment} />
      </PageHead>
      <Reason experiment={experiment} state={state} trials={trials ?? []} />
      <Summary experiment={experiment} state={state} digits={space.objective.digits} />
      <WaitingPoints experiment={experiment} />
      <Tabs tabs={tabs.map(({ name, label }) => [name, label])} current={tab} address={address}>
        {tab !== "manifest" && <MetricTools space={space} metric={metric} />}
      </Tabs>
      <div class="grid">{view ? <Content {...view} /> : <Loading />}</div>
    </>
  );
}

/** Holds the two watches, so that moving between an experiment's pages loads nothing again. */
export function ExperimentPage({ namespace, name, path }: { namespace: string; name: string; path: string[] }) {
  const { data: found, error } = useExperiment(namespace, name);
  const { data: trials } = useWatch(trialsPath(namespace), { labelSelector: `${EXPERIMENT_LABEL}=${name}` }, readTrial);
  if (!found) return <Loading error={error} />;
  if (found[0]) return <Loaded key={found[0].metadata.uid} experiment={found[0]} trials={trials} path={path} />;
  return (
    <Empty title={`There is no experiment ${name} in the namespace ${namespace}`}>
      <a href="#/">See all experiments</a>
    </Empty>
  );
}
